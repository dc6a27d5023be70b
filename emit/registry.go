package emit

import "github.com/replicant-cdc/replicant/internal/registry"

// RegistryOptions say which Schema Registry the formats avro, protobuf and jsonschema use, and
// how. docs/registry.md describes them.
type RegistryOptions struct {
	registry.Connection

	// Key and Value say under which subjects the two halves of a record have their schemas.
	Key   registry.Subjects `toml:"key"`
	Value registry.Subjects `toml:"value"`
}
