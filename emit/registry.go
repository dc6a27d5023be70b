package emit

import (
	"cmp"

	"github.com/replicant-cdc/replicant/internal/format/connect"
	"github.com/replicant-cdc/replicant/internal/registry"
)

// RegistryOptions say which Schema Registry the formats avro, protobuf and jsonschema use, and
// how. docs/registry.md describes them.
type RegistryOptions struct {
	registry.Connection

	// Key and Value say under which subjects the two halves of a record have their schemas.
	Key   registry.Subjects `toml:"key"`
	Value registry.Subjects `toml:"value"`
}

// registryWire checks the settings of a format that needs a registry. It sends nothing.
func (o Options) registryWire(name string) (connect.Wire, error) {
	client, err := registry.NewClient(o.Registry.Connection)
	if err != nil {
		return nil, err
	}
	return registry.NewWire(client, o.wireOptions(name))
}

func (o Options) wireOptions(name string) registry.WireOptions {
	return registry.WireOptions{
		Format: name, Key: o.Registry.Key, Value: o.Registry.Value,
		NumericKeys: cmp.Or(o.Types.KeyJSONDecimal, o.Types.JSONDecimal) == "numeric", NumericValues: o.Types.JSONDecimal == "numeric",
	}
}
