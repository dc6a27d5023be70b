package install

import (
	"slices"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

func TestCompletionOffersValues(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"run --format": "debezium-schema", "check --snapshot": "never", "offsets show --to": "kafka://", "offsets": "reset",
	} {
		offered := rig.Run(t, slices.Concat([]string{"__completeNoDesc"}, strings.Fields(line), []string{""})...).Stdout
		if !slices.Contains(strings.Fields(offered), want) {
			t.Errorf("after %q, %q is not among:\n%s", line, want, offered)
		}
	}
}
