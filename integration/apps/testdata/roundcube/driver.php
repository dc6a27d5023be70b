<?php
// Works Roundcube through its own classes, since its web pages need an IMAP server to log in.
// Usage: driver.php install | seed | write | operate | upgrade

define('INSTALL_PATH', getenv('ROUNDCUBE_HOME') . '/');
require INSTALL_PATH . 'program/include/clisetup.php';

const HOST = 'mail.example.com';
const NAMES = ['Ann Archer', 'Bob Baker', 'Cléo Carter', "Dan O'Dell", 'Eve 🌍 Evans'];

$db = rcmail::get_instance()->get_dbh();
ob_start(); // PHP takes no handler of sessions once there has been output

function log_in(string $name): rcube_user
{
    $user = rcube_user::query($name, HOST) ?: rcube_user::create($name, HOST);
    rcmail::get_instance()->set_user($user);
    $user->touch();
    return $user;
}

function contacts(rcube_user $user): rcube_contacts
{
    $book = new rcube_contacts(rcmail::get_instance()->get_dbh(), $user->ID);
    $book->set_pagesize(1000);
    return $book;
}

function recipients(rcube_user $user): rcube_addresses
{
    return new rcube_addresses(rcmail::get_instance()->get_dbh(), $user->ID, rcube_addressbook::TYPE_RECIPIENT);
}

function messages(rcube_user $user): rcube_imap_cache
{
    return new rcube_imap_cache(rcmail::get_instance()->get_dbh(), null, $user->ID, false, '10d', 0);
}

function cache(rcube_user $user): rcube_cache
{
    return rcube_cache::factory('db', $user->ID, 'folders', '10d');
}

function sessions(): rcube_session_db
{
    return new rcube_session_db(rcmail::get_instance()->config);
}

function person(string $name, int $number): array
{
    $words = explode(' ', $name);
    return [
        'name' => "$name $number", 'firstname' => $words[0], 'surname' => end($words),
        'email:home' => ["person$number@example.com"], 'notes' => ["two\nlines and a \\"],
    ];
}

// Inserts, updates and deletes what one user has, and returns the ids that it was given.
function work(string $name): array
{
    $user = log_in($name);
    $user->save_prefs(['timezone' => 'Europe/Berlin', 'signature' => "Grüße from $name"], true);
    $identity = $user->insert_identity(['name' => "$name at work", 'email' => "$name@example.org", 'reply-to' => 'desk@example.org', 'html_signature' => 1]);
    $user->set_default($identity);
    $user->update_identity($identity, ['standard' => 1, 'signature' => '<b>Bye</b>']);
    $response = $user->insert_response(['name' => 'Thanks', 'data' => 'Thank you 🙏', 'is_html' => 0]);
    $search = $user->insert_search(['type' => rcube_user::SEARCH_ADDRESSBOOK, 'name' => "Bakers of $identity", 'data' => ['search' => 'baker']]);

    $book = contacts($user);
    $people = [];
    foreach (NAMES as $i => $person) {
        $people[] = $book->insert(person($person, 10 * $identity + $i));
    }
    $group = $book->create_group('Friends')['id'];
    $book->add_to_group($group, array_slice($people, 0, 3));
    $book->remove_from_group($group, [$people[1]]);
    $book->update($people[0], person('Ann Abbot', $identity));
    $book->delete([$people[4]]);
    $recipient = recipients($user)->insert(['name' => 'Shop', 'email' => "shop$identity@example.com"]);

    $cache = cache($user);
    $cache->set('list', ['INBOX', 'Entwürfe', $identity]);
    $cache->close();
    $message = rcube_message_header::from_array(['subject' => "Hello $name"]);
    $message->uid = 1;
    $message->flags = ['SEEN' => true];
    messages($user)->add_message('INBOX', $message);
    foreach (['frobnicate', 'grok'] as $word) { // the second updates the dictionary's row
        (new rcube_spellchecker('en'))->add_word("$word$identity");
    }
    sessions()->write("session-$identity", 'user|s:1:"x";');
    return compact('identity', 'response', 'search', 'people', 'group', 'recipient');
}

// Everything that a user sees, without the times of changes. What was never set is '' in one of Roundcube's schemas, and NULL in the other.
function view(string $name): array
{
    $user = log_in($name);
    $book = contacts($user);
    $timeless = fn ($rows) => array_map(function ($row) {
        unset($row['changed']);
        return array_map(fn ($value) => $value ?? '', $row);
    }, $rows);
    return [
        'id' => $user->ID,
        'preferences' => $user->get_prefs(),
        'identities' => $timeless($user->list_identities()),
        'responses' => $timeless($user->list_responses()),
        'searches' => $user->list_searches(rcube_user::SEARCH_ADDRESSBOOK),
        'groups' => $timeless($book->list_groups()),
        'contacts' => $timeless($book->list_records()->records),
        'recipients' => $timeless(recipients($user)->list_records()->records),
    ];
}

// MySQL gives the time on its clock, and PostgreSQL adds the offset.
function instant(string $time): string
{
    return gmdate('c', date_create($time, new DateTimeZone(getenv('MYSQL_ZONE')))->getTimestamp());
}

// Prints an operation's answer as a line of JSON.
function operation(string $name, callable $run): void
{
    try {
        $line = ['operation' => $name, 'answer' => $run()];
    } catch (Throwable $e) {
        $line = ['operation' => $name, 'error' => (string) $e];
    }
    echo json_encode($line, JSON_THROW_ON_ERROR), "\n";
}

function operate(rcube_db $db): void
{
    operation('see an old account', fn () => view('ann'));
    operation('tell accounts apart by case', fn () => view('Ann')['id']);
    operation('read the time of registration', fn () => instant(log_in('ann')->data['created']));
    operation('read the time of a change', fn () => instant(log_in('ann')->get_identity()['changed']));
    operation('search contacts', fn () => array_column(contacts(log_in('ann'))->search('*', 'BAKER')->records, 'name'));
    operation('list a group', function () {
        $book = contacts(log_in('ann'));
        $book->set_group($book->list_groups()[0]['ID']);
        return array_column($book->list_records()->records, 'name');
    });
    operation('read the cache', fn () => cache(log_in('ann'))->get('list'));
    operation('read a cached message', function () {
        $message = messages(log_in('ann'))->get_message('INBOX', 1, false);
        return [$message->subject, $message->flags];
    });
    operation('resume a session', fn () => sessions()->read('session-2'));
    operation('know an added word', function () {
        log_in('ann');
        return array_map([new rcube_spellchecker('en'), 'is_exception'], ['frobnicate2', 'grok2', 'other']);
    });
    operation('work in a new account', fn () => [work('newcomer'), view('newcomer')]);
    operation('work in an old account', fn () => [work('bob'), view('bob')]);
    operation('count failed logins', function () {
        log_in('bob')->failed_login();
        return rcube_user::query('bob', HOST)->data['failed_login_counter'];
    });
    operation('delete a user and all that is theirs', function () use ($db) {
        $user = log_in('cléo');
        $db->query('DELETE FROM `users` WHERE `user_id` = ?', $user->ID);
        return [contacts($user)->count()->count, count($user->list_responses())];
    });
    operation('restore a deleted contact', fn () => contacts(log_in('ann'))->undelete([5]));
    operation('index the contacts', function () {
        ob_start();
        rcmail_utils::indexcontacts();
        return ob_get_clean();
    });
}

switch ($argv[1]) {
    case 'install':
        rcmail_utils::db_init(INSTALL_PATH . 'SQL'); // exits on an error
        ob_clean();
        break;
    case 'seed':
        array_map('work', ['ann', 'Ann', 'bob', 'cléo']);
        break;
    case 'write':
        $name = uniqid('user');
        work($name);
        work("$name-leaves");
        // MySQL's foreign keys delete the rest, and the binlog does not tell of that.
        $db->query('DELETE FROM `users` WHERE `username` = ?', "$name-leaves");
        break;
    case 'operate':
        operate($db);
        break;
    case 'upgrade':
        operation('find the schema up to date', fn () => [rcmail_utils::db_version('roundcube'), rcmail_utils::db_update(INSTALL_PATH . 'SQL', 'roundcube')]);
        operation('work after the upgrade', fn () => [work('latecomer'), view('latecomer')]);
        break;
}
