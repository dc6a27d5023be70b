package check

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/conn/mysqlconn"
)

func TestAHostThatIsDownFailsTheCheckOnlyIfNoOtherCanStream(t *testing.T) {
	down := hostResult{err: errors.New("refused the login")}
	good, misconfigured := &server{canStream: true}, &server{}
	for name, c := range map[string]struct {
		results  []hostResult
		chosen   *server
		severity events.Severity
		effect   events.StartEffect
	}{
		"alone":                      {[]hostResult{down}, nil, events.Failure, events.StopsStream},
		"beside a good host":         {[]hostResult{down, {server: good}}, good, events.Warning, events.QuietAtStart},
		"beside a misconfigured one": {[]hostResult{down, {server: misconfigured}}, misconfigured, events.Failure, events.QuietAtStart},
	} {
		if found := weighHosts(c.results, c.chosen); len(found) != 1 || found[0].Severity != c.severity || found[0].AtStart != c.effect {
			t.Errorf("%s: got %+v", name, found)
		}
	}
}

func TestAStartChecksOnlyTheFirstTables(t *testing.T) {
	const tables = maxTablesAtStart + 5
	list := func(_ context.Context, visit func(Table) bool) error {
		for range tables {
			if !visit(Table{Definition: &events.Table{Key: []int{0}, Engine: "innodb"}}) {
				break
			}
		}
		return nil
	}
	s := &server{Server: &mysqlconn.Server{}, isLogged: func(string) bool { return true }}
	for atStart, want := range map[bool]int{false: tables, true: maxTablesAtStart} {
		var report events.SourceReport
		c := tableCheck{server: s, request: events.SourceCheck{AtStart: atStart}}
		c.run(t.Context(), list, &report)
		if len(report.Tables) != want || report.Truncated != atStart || len(report.Findings) > 0 {
			t.Errorf("at start %v: %d tables, truncated %v, findings %v", atStart, len(report.Tables), report.Truncated, report.Findings)
		}
	}
}

func TestTheWarningOfACascadeDependsOnWhatBecomesOfIt(t *testing.T) {
	child := &events.Table{ForeignKeys: []events.ForeignKey{{Name: "fk", OnDelete: events.Cascade, OnUpdate: events.NoAction}}}
	for want, c := range map[string]tableCheck{
		"they get no events":            {},
		"the stream stops at the first": {settings: Settings{OnUnlogged: "stop"}},
		"repeats them in the target":    {request: events.SourceCheck{RepeatsCascades: true}},
	} {
		c.checkCascades(child, 0, nil)
		if len(c.findings) != 1 || !strings.Contains(c.findings[0].Message, want) {
			t.Errorf("got %+v, want %q", c.findings, want)
		}
	}
	for isCaptured, want := range map[bool]string{false: "capture", true: "none is needed"} {
		c := tableCheck{request: events.SourceCheck{RepeatsCascades: true}}
		c.checkCascades(child, 0, map[events.TableName]bool{{}: isCaptured})
		if !strings.Contains(c.findings[0].Fix, want) {
			t.Errorf("got %q, want %q", c.findings[0].Fix, want)
		}
	}
	reloads := tableCheck{settings: Settings{OnUnlogged: "reload"}}
	reloads.checkCascades(child, 0, nil)
	if len(reloads.findings) > 0 {
		t.Errorf("a stream that reloads is warned: %+v", reloads.findings)
	}
}
