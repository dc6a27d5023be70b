//go:build apps

package apps

import (
	"net/url"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

func TestDjango(t *testing.T) {
	t.Parallel()
	for _, m := range []move{
		{flavor: rig.MySQL84, route: createdSchema, prepare: true},
		{flavor: rig.MySQL84, route: ownSchema, undo: true},
		{flavor: rig.MariaDB, route: createdSchema, undo: true},
		{flavor: rig.MariaDB, route: ownSchema, prepare: true},
	} {
		t.Run(m.name(), func(t *testing.T) {
			t.Parallel()
			python := rig.Python(t, "Django==5.2.20", "PyMySQL==1.2.4", "psycopg[binary]==3.3.11", "pillow==13.0.0")
			m.run(t, django{python: python, site: copyOf(t, "testdata/django"), route: m.route})
		})
	}
}

// django is the site in testdata/django.
type django struct {
	python rig.Interpreter
	site   string
	route  route
}

func (d django) on(database *url.URL) rig.Interpreter {
	return d.python.In(d.site, "DATABASE_URL="+database.String())
}

func (d django) install(t *testing.T, database *url.URL) {
	drive(t, d.on(database), "driver.py", "install")
}

func (d django) seed(t *testing.T, database *url.URL) func() error {
	drive(t, d.on(database), "driver.py", "seed")
	return func() error {
		_, err := d.on(database).Run("driver.py", "write")
		return err
	}
}

func (d django) operate(t *testing.T, database *url.URL) []answer {
	args := []string{"driver.py", "operate"}
	// In its own PostgreSQL schema Django minds case and has other ranges, whoever fills the tables.
	if d.route == createdSchema {
		args = append(args, "keep-mysql-ways")
	}
	return drive(t, d.on(database), args...)
}

func (d django) upgrade(t *testing.T, database *url.URL) []answer {
	d.site = copyOf(t, d.site) // the driver adds the migration to it
	return drive(t, d.on(database), "driver.py", "migrate-further")
}
