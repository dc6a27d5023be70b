// Package dropin tests replicant in the place of a Debezium connector.
package dropin

import (
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
