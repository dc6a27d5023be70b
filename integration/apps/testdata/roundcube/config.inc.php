<?php
$config['db_dsnw'] = getenv('DATABASE_URL');
// Roundcube only logs the database's errors and goes on, so the log has to reach the test.
$config['log_driver'] = 'stdout';
$config['spellcheck_dictionary'] = true;
