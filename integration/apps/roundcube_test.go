//go:build apps

package apps

import (
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// roundcubeZone is not UTC, since Roundcube stores the server's clock in DATETIME columns.
const roundcubeZone = "+02:00"

func TestRoundcube(t *testing.T) {
	t.Parallel()
	for _, m := range []move{
		{flavor: rig.MySQL84, route: ownSchema, zone: roundcubeZone, undo: true},
		{flavor: rig.MariaDB, route: ownSchema, zone: roundcubeZone, prepare: true},
	} {
		t.Run(m.name(), func(t *testing.T) {
			t.Parallel()
			m.run(t, roundcube{php: rig.PHP(t, "roundcube-core"), site: copyOf(t, "testdata/roundcube")})
		})
	}
}

// roundcube is Debian's Roundcube, with the driver and the settings in testdata/roundcube.
type roundcube struct {
	php  rig.Interpreter
	site string
}

func (r roundcube) on(database *url.URL) rig.Interpreter {
	return r.php.In(r.site,
		"ROUNDCUBE_HOME="+filepath.Join(r.php.Root, "usr/share/roundcube"),
		"ROUNDCUBE_CONFIG_DIR="+r.site,
		"ROUNDCUBE_DEFAULTS="+filepath.Join(r.php.Root, "etc/roundcube/defaults.inc.php"),
		"MYSQL_ZONE="+roundcubeZone,
		"DATABASE_URL="+strings.Replace(database.String(), "postgresql:", "pgsql:", 1))
}

func (r roundcube) install(t *testing.T, database *url.URL) {
	drive(t, r.on(database), "driver.php", "install")
}

func (r roundcube) seed(t *testing.T, database *url.URL) func() error {
	drive(t, r.on(database), "driver.php", "seed")
	return func() error {
		printed, err := r.on(database).Run("driver.php", "write")
		if printed != "" {
			return fmt.Errorf("the application printed: %s", printed)
		}
		return err
	}
}

func (r roundcube) operate(t *testing.T, database *url.URL) []answer {
	return drive(t, r.on(database), "driver.php", "operate")
}

func (r roundcube) upgrade(t *testing.T, database *url.URL) []answer {
	return drive(t, r.on(database), "driver.php", "upgrade")
}
