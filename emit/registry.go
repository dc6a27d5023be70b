package emit

// RegistryOptions say which Schema Registry to use, and how.
type RegistryOptions struct{}
