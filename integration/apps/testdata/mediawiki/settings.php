<?php
// The installer's LocalSettings.php from MySQL stays. Only the database changes with the move.
require __DIR__ . '/mysql/LocalSettings.php';

$database = parse_url(getenv('DATABASE_URL'));
if ($database['scheme'] == 'postgresql') {
    $wgDBtype = 'postgres';
    $wgDBserver = $database['host'];
    $wgDBport = $database['port'];
    $wgDBmwschema = 'mediawiki';
}
// The default depends on the kind of database, and a change would end all sessions.
$wgCachePrefix = 'site';

// Debian's settings name folders of the system. With no folder for it, the cache of messages is a table.
$wgCacheDirectory = false;
$wgUploadDirectory = __DIR__ . '/images';
$wgTmpDirectory = __DIR__;
$wgDBerrorLog = __DIR__ . '/errors.log';
$wgDebugLogGroups = ['exception' => $wgDBerrorLog, 'fatal' => $wgDBerrorLog];
$wgShowExceptionDetails = true;

$wgEnableUploads = true;
$wgFileExtensions[] = 'svg';
$wgWatchlistExpiry = true;
$wgWatchlistExpiryMaxDuration = null;
$wgEnableEmail = false;
$wgRateLimits = [];
// Jobs run only when the test says so. Some wait in their table during the move.
$wgJobRunRate = 0;

// MediaWiki uses ImageMagick if the machine has it, and its errors name random files.
$wgUseImageMagick = false;
$wgSVGConverters['ImageMagick'] = 'false'; // with no converter at all, an SVG would get no metadata
