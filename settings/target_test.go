package settings

import (
	"strings"
	"testing"
	"time"

	"github.com/replicant-cdc/replicant/internal/base/fault"
)

func TestWrongTargetSettingsAreRefusedByName(t *testing.T) {
	for want, target := range map[string]Target{
		`target.dialect is "mysql": use "postgresql", "cockroachdb" or "dsql"`: {Dialect: "mysql"},
		`target.triggers is "on": use "silence", "fire" or "disable"`:          {Triggers: "on"},
		"target.nul":              {NUL: "drop"},
		"target.writers":          {Writers: 65},
		"target.max_dead_letters": {MaxDeadLetters: -1},
		"target.commit_changes":   {CommitChanges: -1},
		"target.max_message_size": {MaxMessageSize: 1 << 10},
		"target.retry_timeout":    {RetryTimeout: time.Millisecond},
		"target.tables":           {Tables: map[string]string{"t": "u"}},
		"target.columns":          {Columns: map[string]string{"d.t.c": ""}},
		"target.types":            {Types: map[string]string{"d.t.c": "int); --"}},
		"target.datetime_zone":    {DatetimeZone: "Mars/Olympus"},
	} {
		if err := target.Validate(); !fault.IsUsage(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	valid := Target{Tables: map[string]string{"d.t": "other.u"}, Types: map[string]string{"d.t.c": "timestamp(3) with time zone"}}
	if err := valid.Validate(); err != nil {
		t.Error(err)
	}
}
