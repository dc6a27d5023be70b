package rig

import (
	"context"
	"fmt"
	"regexp"
)

// Flavor is a kind and version of source server.
type Flavor string

// The flavors that replicant supports.
const (
	MySQL57 Flavor = "mysql-5.7"
	MySQL80 Flavor = "mysql-8.0"
	MySQL84 Flavor = "mysql-8.4"
	MySQL96 Flavor = "mysql-9.6"
	MariaDB Flavor = "mariadb"
)

// Flavors lists every flavor.
func Flavors() []Flavor { return []Flavor{MySQL57, MySQL80, MySQL84, MySQL96, MariaDB} }

func (f Flavor) software() (software, error) {
	mysql := func(version string, conda ...string) software {
		return software{
			name: "MySQL " + version, key: string(f), program: "mysqld",
			version: regexp.MustCompile(`Ver ` + regexp.QuoteMeta(version) + `\.`),
			globs:   []string{"/usr/sbin/mysqld"},
			conda:   conda,
		}
	}
	switch f {
	case MySQL57:
		return mysql("5.7", "mysql=5.7"), nil
	case MySQL80:
		return mysql("8.0", "mysql-server=8.0.33"), nil
	case MySQL84:
		return mysql("8.4", "mysql-server=8.4.2", "mysql-client=8.4.2"), nil
	case MySQL96:
		return mysql("9.6", "mysql-server=9.6.0"), nil
	case MariaDB:
		return software{
			name: "MariaDB", key: string(f), program: "mariadbd",
			version: regexp.MustCompile(`MariaDB`),
			globs:   []string{"/usr/sbin/mariadbd"},
			debian:  []string{"mariadb-server-core", "mariadb-client-core"},
		}, nil
	}
	return software{}, fmt.Errorf("unknown flavor %q", string(f))
}

func (f Flavor) locate(ctx context.Context) (installation, error) {
	s, err := f.software()
	if err != nil {
		return installation{}, err
	}
	cache, err := cacheDir()
	if err != nil {
		return installation{}, err
	}
	return s.locate(ctx, cache)
}

// hasDataDictionary tells MySQL 8 and later, whose settings and statements were renamed, from
// MySQL 5.7 and MariaDB.
func (f Flavor) hasDataDictionary() bool { return f != MySQL57 && f != MariaDB }
