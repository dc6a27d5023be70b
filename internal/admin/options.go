// Package admin serves a running stream's status, metrics and controls over HTTP.
package admin

import (
	"time"

	"github.com/replicant-cdc/replicant/internal/tlsconfig"
)

// Options are the settings under [listen].
type Options struct {
	// Address is host:port. Without one nothing is served.
	Address string `toml:"address"`
	// Token guards pause, resume and pprof. Without one they work only if Address is on loopback.
	Token string `toml:"token" secret:"true"`
	// StallAfter is how long the stream may get nowhere before it is reported as stalled. The default is 15 seconds.
	StallAfter time.Duration `toml:"stall_after"`
	// Pprof serves Go's profiles under /debug/pprof/.
	Pprof bool             `toml:"pprof"`
	TLS   tlsconfig.Server `toml:"tls"`
}
