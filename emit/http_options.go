package emit

import (
	"time"

	"github.com/replicant-cdc/replicant/internal/tlsconfig"
	"github.com/replicant-cdc/replicant/internal/units"
)

// HTTPOptions are the settings of the HTTP sink. The zero value is the default.
type HTTPOptions struct {
	// Token is sent as a bearer token.
	Token string `toml:"token" secret:"true"`
	// Headers go with every request.
	Headers map[string]string `toml:"headers" secret:"true"`
	// MaxBatchRecords bounds the records in one request. The default is 2048.
	MaxBatchRecords int `toml:"max_batch_records"`
	// MaxBatchSize bounds a request's body before compression. A larger record goes alone. The default is 4 MiB.
	MaxBatchSize units.Size `toml:"max_batch_size"`
	// Compression is "none" (the default) or "gzip".
	Compression string `toml:"compression"`
	// Timeout is how long one request may take before it is tried again. The default is a minute.
	Timeout time.Duration `toml:"timeout"`
	// TLS is for https URLs.
	TLS tlsconfig.Client `toml:"tls"`
}
