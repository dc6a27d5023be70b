package target_test

import (
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

var updateGolden = flag.Bool("update", false, "bring the forms in testdata/golden up to date, keeping their pages")

// A golden file has blocks between empty lines. A block has comments, among them its pages, and then a form on each line.
const (
	pagePrefix = "-- https://"
	// releaseMark follows a form that only one of the releases is sent.
	releaseMark = " -- "
)

func TestGoldenFilesHoldAllThatIsSent(t *testing.T) {
	t.Parallel()
	for engine, releases := range map[pgproxy.Engine][]string{pgproxy.CockroachDB: {"v24.3.0", "v26.2.0"}, pgproxy.DSQL: {""}} {
		t.Run(string(engine), func(t *testing.T) {
			t.Parallel()
			var mu sync.Mutex
			sentTo := map[string][]string{}
			t.Cleanup(func() { // after the parallel tests below
				if !t.Failed() {
					compareGolden(t, filepath.Join("testdata", "golden", string(engine)+".sql"), marked(sentTo, len(releases)))
				}
			})
			for _, release := range releases {
				t.Run(release, func(t *testing.T) {
					t.Parallel()
					target := newSite(t, engine)
					target.proxy.SetVersion(release)
					sent := logSent(target.proxy)
					tour(t, target, sent)
					mu.Lock()
					defer mu.Unlock()
					for _, sql := range sent.having() {
						for _, form := range formsOf(sql) {
							if form != chanceForm && !slices.Contains(sentTo[form], release) {
								sentTo[form] = append(sentTo[form], release)
							}
						}
					}
				})
			}
		})
	}
}

// chanceForm is sent only if a cutover retires the stream just as that starts over. The files have its twin, which goes by the epoch.
const chanceForm = "UPDATE _replicant.leases SET renewed_at = '2000-01-01 00:00:00+00' WHERE stream = $n AND owner = $n"

// marked maps each form to its line.
func marked(sentTo map[string][]string, releases int) map[string]string {
	lines := map[string]string{}
	for form, to := range sentTo {
		lines[form] = form
		if len(to) < releases {
			lines[form] += releaseMark + strings.Join(to, ", ")
		}
	}
	return lines
}

func compareGolden(t *testing.T, path string, sent map[string]string) {
	stored, err := os.ReadFile(path)
	rig.Must(t, err)
	differs := t.Errorf
	if *updateGolden {
		differs = t.Logf
	}
	var blocks []string
	for block := range strings.SplitSeq(strings.TrimSpace(string(stored)), "\n\n") {
		var comments, forms []string
		for line := range strings.SplitSeq(block, "\n") {
			if strings.HasPrefix(line, "--") {
				comments = append(comments, line)
				continue
			}
			form, _, _ := strings.Cut(line, releaseMark)
			now, isSent := sent[form]
			if now != line {
				differs("%s has this line, and should have the one below it; run with -update\n%s\n%s", path, line, now)
			}
			delete(sent, form)
			if isSent {
				forms = append(forms, now)
			}
		}
		switch hasPage := slices.ContainsFunc(comments, func(line string) bool { return strings.HasPrefix(line, pagePrefix) }); {
		case hasPage && len(forms) == 0:
			t.Errorf("%s has a page without a form:\n%s", path, strings.Join(comments, "\n"))
		case !hasPage && len(forms) > 0:
			t.Errorf("%s has forms without a page:\n%s", path, strings.Join(forms, "\n"))
		}
		if lines := slices.Concat(comments, forms); len(lines) > 0 {
			blocks = append(blocks, strings.Join(lines, "\n"))
		}
	}
	if len(sent) > 0 {
		added := strings.Join(slices.Sorted(maps.Values(sent)), "\n")
		t.Errorf("these forms are new: put each into %s, under the page that shows it. -update appends them\n%s", path, added)
		blocks = append(blocks, added)
	}
	if *updateGolden {
		rig.Must(t, os.WriteFile(path, []byte(strings.Join(blocks, "\n\n")+"\n"), 0o600))
	}
}
