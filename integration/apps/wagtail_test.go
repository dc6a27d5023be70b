//go:build apps

package apps

import (
	"net/url"
	"os"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

func TestWagtail(t *testing.T) {
	t.Parallel()
	for _, m := range []move{
		{flavor: rig.MySQL84, route: createdSchema},
		{flavor: rig.MySQL84, route: ownSchema, prepare: true},
	} {
		t.Run(m.name(), func(t *testing.T) {
			t.Parallel()
			python := rig.Python(t, "wagtail==8.1.1", "Django==5.2.20", "PyMySQL==1.2.4", "psycopg[binary]==3.3.11")
			site := copyOf(t, "testdata/django")
			rig.Must(t, os.CopyFS(site, os.DirFS("testdata/wagtail")))
			m.run(t, wagtail{django{python: python, site: site}})
		})
	}
}

// wagtail is the site in testdata/wagtail, which builds on the settings of Django's.
type wagtail struct{ base django }

func (w wagtail) install(t *testing.T, database *url.URL) {
	drive(t, w.base.on(database), "cms.py", "install")
}

func (w wagtail) seed(t *testing.T, database *url.URL) func() error {
	drive(t, w.base.on(database), "cms.py", "seed")
	return func() error {
		_, err := w.base.on(database).Run("cms.py", "write")
		return err
	}
}

func (w wagtail) operate(t *testing.T, database *url.URL) []answer {
	w.base.site = copyOf(t, w.base.site)
	return drive(t, w.base.on(database), "cms.py", "operate")
}

func (w wagtail) upgrade(t *testing.T, database *url.URL) []answer {
	w.base.site = copyOf(t, w.base.site) // the driver adds the migration to it
	return drive(t, w.base.on(database), "cms.py", "upgrade")
}
