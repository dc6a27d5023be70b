package emit

import (
	"cmp"
	"context"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/fault"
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

// checkSchemas tests the schemas of the tables' records, and of the stream's own, against their
// subjects. It registers nothing, and does nothing unless a format needs a registry.
func (o Options) checkSchemas(ctx context.Context, topic string, tables []*events.Table) (problems []error) {
	if !registry.IsFormat(o.Format) && !registry.IsFormat(o.KeyFormat) {
		return nil
	}
	client, err := registry.NewClient(o.Registry.Connection)
	if err != nil {
		return []error{err}
	}
	wires := map[bool]*registry.Wire{}
	for key, name := range map[bool]string{true: o.KeyFormat, false: o.Format} {
		options := o.wireOptions(name)
		if options.DryRun = true; registry.IsFormat(name) {
			if wires[key], err = registry.NewWire(client, options); err != nil {
				return []error{err}
			}
		}
	}
	uses, _ := o.uses(topic, tables) // what no format could publish is reported apart from the registry
	for _, use := range uses {
		if wires[use.Key] == nil {
			continue
		}
		if _, err := wires[use.Key].Bind(ctx, use); err != nil {
			problems = append(problems, err)
			if fault.IsTransient(err) || registry.IsUnusable(err) {
				break // every other schema would fail in the same way
			}
		}
	}
	return problems
}
