// Package catalog_test checks the table definitions that the source derives from DDL against
// what real servers say and do.
package catalog_test

import (
	"flag"
	"os"
	"strconv"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

func TestMain(m *testing.M) {
	// The command line is parsed later and overrides these: -rapid.seed=0 draws a new seed.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": strconv.Itoa(depth), "rapid.nofailfile": "true"} {
		if flag.Set(name, value) != nil {
			os.Exit(2)
		}
	}
	rig.Main(m)
}

func onEveryFlavor(t *testing.T, test func(*testing.T, *rig.MySQLServer)) {
	for _, flavor := range rig.Flavors() {
		t.Run(string(flavor), func(t *testing.T) {
			t.Parallel()
			server := rig.MySQL(t, flavor)
			t.Cleanup(func() {
				if t.Failed() && server.DB.Ping() != nil {
					t.Logf("the server has died:\n%s", server.Log())
				}
			})
			test(t, server)
		})
	}
}
