// Package admin serves a running stream's status, metrics and controls over HTTP.
package admin

// Options are the settings under [listen].
type Options struct {
	Address string `toml:"address"`
}
