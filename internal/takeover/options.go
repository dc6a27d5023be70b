// Package takeover starts a stream where a Debezium connector stopped.
package takeover

// Options are the settings under [takeover].
type Options struct {
	Enabled bool `toml:"enabled"`
}
