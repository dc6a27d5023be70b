package receive

import (
	"strings"
	"testing"
	"time"

	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/settings"
)

const unusedTarget = "postgresql://user@127.0.0.1:1/db"

func TestWrongSettingsAreRefusedWithoutConnecting(t *testing.T) {
	for want, c := range map[string]Config{
		"session_timeout":   {Options: Options{From: "-", SessionTimeout: time.Millisecond}},
		"receive.encodings": {Options: Options{From: "-", Encodings: map[string]string{"a.b.c": "octal"}}},
		"target.profile":    {Options: Options{From: "-"}, Target: settings.Target{Profile: "application"}},
		`"tinyint(1)"`:      {Options: Options{From: "-"}, Target: settings.Target{Types: map[string]string{"tinyint(1)": "bool"}}},
		"--from must be":    {Options: Options{From: "ftp://127.0.0.1"}},
		"have no end":       {Options: Options{From: "http://127.0.0.1:0"}, UntilCaughtUp: true},
	} {
		c.To = unusedTarget
		r, err := New(c)
		if err == nil {
			err = r.Run(t.Context())
		}
		if !fault.IsUsage(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a usage error about %q", err, want)
		}
	}
}
