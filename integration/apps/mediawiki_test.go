//go:build apps

package apps

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

const (
	wikiPassword = "correct-horse-battery"
	// wikiAddress is only printed in links.
	wikiAddress = "http://wiki.example"
)

func TestMediaWiki(t *testing.T) {
	t.Parallel()
	for _, m := range []move{
		{flavor: rig.MySQL84, route: ownSchema, prepare: true},
		{flavor: rig.MariaDB, route: ownSchema, undo: true},
	} {
		t.Run(m.name(), func(t *testing.T) {
			t.Parallel()
			m.run(t, &mediaWiki{php: rig.PHP(t, "mediawiki"), site: copyOf(t, "testdata/mediawiki")})
		})
	}
}

// mediaWiki is Debian's MediaWiki, used over HTTP.
type mediaWiki struct {
	php  rig.Interpreter
	site string
	// session has the cookies of a login from before the move.
	session []*http.Cookie
	// moved is when the first operations began. Later times differ between the two sides.
	moved time.Time
}

func (w *mediaWiki) home() string { return filepath.Join(w.php.Root, "usr/share/mediawiki") }

func (w *mediaWiki) script(name string) string { return filepath.Join(w.home(), "maintenance", name) }

func (w *mediaWiki) install(t *testing.T, database *url.URL) {
	settings := filepath.Join(w.site, database.Scheme)
	rig.Must(t, os.Mkdir(settings, 0o755))
	server := []string{"--dbtype=mysql", "--dbserver=" + database.Host}
	if database.Scheme == "postgresql" {
		server = []string{"--dbtype=postgres", "--dbserver=" + database.Hostname(), "--dbport=" + database.Port()}
	}
	_, err := w.php.In(w.site).Run(slices.Concat([]string{w.script("install.php")}, server, []string{
		"--dbname=" + databaseName, "--dbuser=" + account, "--dbpass=" + rig.Password, "--confpath=" + settings,
		"--server=" + wikiAddress, "--scriptpath=", "--skins=Vector", "--pass=" + wikiPassword, "Wiki", "Admin",
	})...)
	rig.Must(t, err)
}

// serve runs the wiki in a folder on a database. The test fails if it logs an error, as of an update that it defers.
func (w *mediaWiki) serve(t *testing.T, site string, database *url.URL) (rig.Interpreter, *url.URL) {
	php := w.php.In(site, "MW_CONFIG_FILE="+filepath.Join(site, "settings.php"), "DATABASE_URL="+database.String())
	t.Cleanup(func() {
		if log, _ := os.ReadFile(filepath.Join(site, "errors.log")); len(log) > 0 { // absent without errors
			t.Errorf("the wiki on %s logged:\n%.1500s", database.Scheme, log)
		}
	})
	server, err := url.Parse(php.ServePHP(t, w.home()))
	rig.Must(t, err)
	return php, server
}

func (w *mediaWiki) seed(t *testing.T, database *url.URL) func() error {
	php, server := w.serve(t, w.site, database)
	admin := newWikiClient(server)
	must := func(_ []byte, err error) {
		t.Helper()
		rig.Must(t, err)
	}
	must(admin.logIn("Admin"))
	w.session = admin.cookies()
	must(admin.changeAll(firstContent...))
	must(admin.changeAll(editorialWork("Old")...))
	_, err := php.Run(w.script("runJobs.php"))
	rig.Must(t, err)
	must(admin.get("title=Alpha&action=view")) // fills the parser's cache

	round := 0
	return func() error {
		round++
		_, err := admin.changeAll(editorialWork(fmt.Sprint("Round ", round))...)
		return err
	}
}

func (w *mediaWiki) upgrade(t *testing.T, database *url.URL) []answer {
	php, server := w.serve(t, copyOf(t, w.site), database)
	admin := newWikiClient(server)
	return w.perform([]wikiOperation{
		{"update the schema", w.maintenance(php, admin, "update.php", "--quick")},
		{"log in after the update", func() ([]byte, error) { return admin.logIn("Admin") }},
		{"work after the update", func() ([]byte, error) {
			// On MySQL the update uses up a revision's id, so the answers with new ids differ.
			if _, err := admin.changeAll(editorialWork("Late")...); err != nil {
				return nil, err
			}
			return admin.query("titles=Late moved&prop=revisions&rvlimit=max&rvprop=timestamp|user|comment|content&rvslots=main")
		}},
	})
}

func (w *mediaWiki) perform(operations []wikiOperation) (answers []answer) {
	if w.moved.IsZero() {
		w.moved = time.Now().Truncate(time.Second)
	}
	for _, op := range operations {
		a := answer{Operation: op.name}
		text, err := op.run()
		if err == nil {
			err = json.Unmarshal(w.withoutNewTimes(text), &a.Value)
			sortLists(a.Value)
		}
		if err != nil {
			a.Error = err.Error()
		}
		answers = append(answers, a)
	}
	return answers
}

// maintenance returns an operation that runs a script, and answers with the wiki's statistics.
func (w *mediaWiki) maintenance(php rig.Interpreter, client *wikiClient, script string, args ...string) func() ([]byte, error) {
	return func() ([]byte, error) {
		if _, err := php.Run(append([]string{w.script(script)}, args...)...); err != nil {
			return nil, err
		}
		return client.query("meta=siteinfo&siprop=statistics")
	}
}

type wikiOperation struct {
	name string
	run  func() ([]byte, error) // returns JSON
}

func (w *mediaWiki) operate(t *testing.T, database *url.URL) []answer {
	php, server := w.serve(t, copyOf(t, w.site), database)
	admin, visitor := newWikiClient(server, w.session...), newWikiClient(server)
	query := func(parameters string) func() ([]byte, error) {
		return func() ([]byte, error) { return admin.query(parameters) }
	}
	runJobs := w.maintenance(php, admin, "runJobs.php")
	const (
		pages   = "generator=allpages&gaplimit=max&prop=revisions|categories|links|templates|extlinks|iwlinks|images|pageprops&rvprop=ids|timestamp|user|comment|sha1|content&rvslots=main&cllimit=max&clprop=sortkey|timestamp&pllimit=max&tllimit=max&ellimit=max&iwlimit=max&imlimit=max"
		logs    = "list=logevents|recentchanges&lelimit=max&rclimit=max&rcprop=title|ids|user|timestamp|comment|sizes|flags|tags"
		users   = "list=allusers|blocks&aulimit=max&auprop=groups|registration|editcount&bklimit=max"
		files   = "generator=allimages&gailimit=max&prop=imageinfo&iilimit=max&iiprop=timestamp|user|size|sha1|mime|mediatype|metadata"
		watched = "list=watchlistraw&wrlimit=max"
	)
	return w.perform([]wikiOperation{
		{"resume a session", query("assert=user&meta=userinfo&uiprop=groupmemberships|editcount|registrationdate|options")},
		{"view the main page", func() ([]byte, error) { return article(visitor, "Main_Page") }},
		{"view a cached page", func() ([]byte, error) { return article(visitor, "Alpha") }},
		{"log in", func() ([]byte, error) { return visitor.logIn("Zoë") }},
		{"read the pages", query(pages)},
		{"read a history", query("titles=Old moved&prop=revisions&rvlimit=max&rvprop=ids|timestamp|user|size|comment|tags")},
		{"read the logs", query(logs)},
		{"list users and blocks", query(users)},
		{"list files", query(files)},
		{"list the watched pages", query(watched)},
		{"list what is protected", query("list=protectedtitles&ptprop=expiry|level|timestamp&ptlimit=max&titles=Old moved&prop=info&inprop=protection")},
		{"list what is deleted", query("list=alldeletedrevisions|filearchive&adrlimit=max&adrprop=ids|timestamp|user&falimit=max&faprop=timestamp|sha1|metadata")},
		{"search old text", query("list=search&srwhat=text&srsearch=marzipan&srprop=size&srinfo=")},
		{"search old titles", query("list=search&srwhat=title&srsearch=alpha&srprop=size&srinfo=")},
		{"run the jobs that waited", runJobs},
		{"edit, move, protect, delete, block and upload", func() ([]byte, error) { return admin.changeAll(editorialWork("New")...) }},
		{"edit as another user", func() ([]byte, error) {
			return visitor.changeAll(request{"edit", fields{"title": "Alpha", "appendtext": " Also nougat."}})
		}},
		{"take back old actions", func() ([]byte, error) { return admin.changeAll(reversals...) }},
		{"run the new jobs", runJobs},
		{"search new text", query("list=search&srwhat=text&srsearch=liquorice&srprop=size&srinfo=")},
		{"list a category", query("list=categorymembers&cmtitle=Category:Food&cmlimit=max&cmprop=ids|title|sortkeyprefix|type")},
		{"read the pages again", query(pages)},
		{"read the logs again", query(logs)},
		{"list users and blocks again", query(users)},
		{"list files again", query(files)},
		{"list the watched pages again", query(watched)},
	})
}

var (
	articleText = regexp.MustCompile(`(?s)<div class="mw-parser-output">(.*?)<!--`)
	isoTime     = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ`)
)

// article returns the HTML that a page's text is shown as.
func article(visitor *wikiClient, title string) ([]byte, error) {
	page, err := visitor.get("action=view&title=" + title)
	if err != nil {
		return nil, err
	}
	text := articleText.FindSubmatch(page)
	if text == nil {
		return nil, fmt.Errorf("no article in: %.1500s", page)
	}
	return json.Marshal(string(text[1]))
}

// withoutNewTimes replaces the times between the move and now. One in a wrong zone stays, and differs.
func (w *mediaWiki) withoutNewTimes(text []byte) []byte {
	return isoTime.ReplaceAllFunc(text, func(match []byte) []byte {
		if at, err := time.Parse(time.RFC3339, string(match)); err != nil || at.Before(w.moved) || at.After(time.Now()) {
			return match
		}
		return []byte("since the move")
	})
}

// sortLists sorts the arrays in decoded JSON, since MediaWiki leaves the order of many to the database.
func sortLists(value any) {
	switch value := value.(type) {
	case map[string]any:
		for _, member := range value {
			sortLists(member)
		}
	case []any:
		for _, element := range value {
			sortLists(element)
		}
		slices.SortFunc(value, func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	}
}
