// Package receive applies Debezium events that arrive by Kafka, HTTP or stdin.
package receive

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/replicant-cdc/replicant/internal/base/columnkey"
	"github.com/replicant-cdc/replicant/internal/format/envelope"
	"github.com/replicant-cdc/replicant/settings"
)

// Options are the settings under [receive].
type Options struct {
	// From is kafka://brokers/topics, http(s)://address, or - for stdin.
	From string `toml:"from"`
	// Schemas, if set, lists the target's schemas that may be written.
	Schemas []string `toml:"schemas" only:"apply-schemas"`
	// UnavailableValue is the connector's unavailable.value.placeholder.
	UnavailableValue string `toml:"unavailable_value" default:"__debezium_unavailable_value"`
	// Encodings says how events without a schema encode columns. Its keys are "database.table.column", with * for any text.
	Encodings map[string]string `toml:"encodings"`

	// Group is the consumer group. The default is unique to the stream and the target.
	Group string `toml:"group"`
	// SessionTimeout is how long the partitions of a process that has died wait for another.
	SessionTimeout time.Duration `toml:"session_timeout" default:"10s"`

	// Token, if set, must be each request's bearer token.
	Token string             `toml:"token" secret:"true"`
	TLS   settings.ServerTLS `toml:"tls"`
	// MaxBody bounds a request after decompression, and a line of stdin.
	MaxBody settings.Size `toml:"max_body" default:"64MiB"`
	// MaxStaged bounds the compressed events that wait for their END.
	MaxStaged settings.Size `toml:"max_staged" default:"1GiB"`
}

func (o *Options) validate() error {
	if o.SessionTimeout != 0 && o.SessionTimeout < time.Second {
		return errors.New(`receive.session_timeout is below a second: write it with a unit, as in "10s"`)
	}
	return envelope.Encodings(o.Encodings).Validate()
}

// refuseSourceTypes refuses the settings that go by MySQL's types, lengths and collations, which events do not tell.
func refuseSourceTypes(t settings.Target) error {
	if t.Profile == "application" {
		return errors.New(`target.profile = "application" needs MySQL's definitions, which events do not carry: use 'replicant run', or choose types with target.types`)
	}
	for _, key := range slices.Sorted(maps.Keys(t.Types)) {
		if columnkey.KindOf(key) == columnkey.Type {
			return fmt.Errorf(`target.types has the key %q, and events do not carry MySQL's types: name the columns, or use a pattern such as "*.paid"`, key)
		}
	}
	return nil
}
