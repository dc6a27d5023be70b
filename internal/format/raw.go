package format

// WantsRaw reports whether an encoder takes binlog events in place of changes. A sink passes that on as Traits.Raw.
func WantsRaw(e Encoder) bool {
	raw, ok := e.(interface{ WantsRaw() bool })
	return ok && raw.WantsRaw()
}
