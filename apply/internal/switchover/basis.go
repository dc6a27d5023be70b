package switchover

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/journal"
	"github.com/replicant-cdc/replicant/internal/conn/mysqlconn"
)

// basis has, for each table of the target, a digest of what its changes are planned from. Planners know a prepared change
// only by its name, so it must be made again if that has changed. The stream does not notice all such DDL, as of a CHECK.
type basis map[postgres.Name]string

var counterOption = regexp.MustCompile(` AUTO_INCREMENT=\d+`)

func basisOf(s *change.Schema) basis {
	b := basis{}
	for _, t := range s.Tables {
		digest := sha256.New()
		fmt.Fprintln(digest, s.DeferForeignKeys)
		for _, each := range t.Shards {
			// The stream's definition may be behind MySQL's.
			for _, c := range each.Source.Columns {
				fmt.Fprintf(digest, "%q %v %d %d %t %t %q %d\n", c.Name, c.Type, c.Length, c.Scale, c.Unsigned, c.Nullable, c.Collation, len(c.Labels))
			}
			leftOut, masked := each.Delivery.Shape.Hidden()
			hidden := slices.Concat(leftOut, masked)
			for line := range strings.Lines(counterOption.ReplaceAllString(each.Definition, "")) {
				// A hidden column's default could be guessed from a digest.
				if !slices.ContainsFunc(hidden, func(name string) bool { return strings.Contains(line, mysqlconn.Quote(name)) }) {
					fmt.Fprint(digest, line)
				}
			}
		}
		b[t.Shape.Name] = hex.EncodeToString(digest.Sum(nil)[:8])
	}
	return b
}

func (b basis) of(tables []postgres.Name) (digests string) {
	for _, name := range tables {
		digests += b[name]
	}
	return digests
}

// isStale reports whether an entry of an earlier run cannot be built on.
func (b basis) isStale(e *journal.Entry) bool { return !e.IsPrepared() || e.Basis != b.of(e.Tables) }
