package finding

import (
	"regexp"
	"strings"

	"github.com/replicant-cdc/replicant/events"
)

// script matches a fix that is made of statements, after any comments. Advice in words starts in lower case.
var script = regexp.MustCompile(`^(?:--.*\n)*(?:ALTER|CALL|CREATE|DELETE|DROP|GRANT|REVOKE|SET|UPDATE) (?s:.*);`)

// serverFor returns the server on which a check's fix is run, or nothing if the fix is no SQL.
func serverFor(check, fix string) events.Server {
	switch {
	case !script.MatchString(fix):
		return ""
	case strings.HasPrefix(check, "source."), strings.HasPrefix(check, "table."):
		return events.OnSource
	}
	return events.OnTarget
}

// ForSource returns a finding about the target whose SQL is run on the source.
func ForSource(f events.Finding) events.Finding {
	if f.RunOn != "" {
		f.RunOn = events.OnSource
	}
	return f
}
