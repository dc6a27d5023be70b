<?php
require getenv('ROUNDCUBE_DEFAULTS');
