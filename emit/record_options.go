package emit

// TypeOptions say how MySQL's types are published. The first value listed is the default.
type TypeOptions struct {
	// Decimal is "precise", "string" or "double".
	Decimal string `toml:"decimal"`
	// Time is "adaptive_time_microseconds", "connect", "microseconds", "nanoseconds" or "isostring".
	Time string `toml:"time"`
	// Binary is "bytes", "base64", "base64-url-safe" or "hex".
	Binary string `toml:"binary"`
	// BigintUnsigned is "long" or "precise".
	BigintUnsigned string `toml:"bigint_unsigned"`
	// JSONDecimal is how JSON spells a precise decimal: "base64" or "numeric".
	JSONDecimal string `toml:"json_decimal"`
	// KeyJSONDecimal is JSONDecimal for keys, if they differ.
	KeyJSONDecimal string `toml:"key_json_decimal"`
	// Aliases is "resolved", or "declared", in which as in Debezium a column that streamed DDL
	// declares BOOLEAN or REAL is a boolean or a float for as long as its values fit.
	Aliases string `toml:"aliases"`
}

// TopicOptions name the topics. In each template {prefix} stands for Prefix.
type TopicOptions struct {
	// Prefix is also source.name. The default is the stream's name.
	Prefix string `toml:"prefix"`
	// Rows may also hold {database} and {table}. The default is "{prefix}.{database}.{table}".
	Rows string `toml:"rows"`
	// SchemaChanges defaults to "{prefix}".
	SchemaChanges string `toml:"schema_changes"`
	// Transactions defaults to "{prefix}.transaction".
	Transactions string `toml:"transactions"`
	// Heartbeats defaults to "__debezium-heartbeat.{prefix}".
	Heartbeats string `toml:"heartbeats"`
}

// ColumnOptions choose columns by regular expressions, which must match all of
// "database.table.column" and ignore case. They follow a column that is renamed.
type ColumnOptions struct {
	// Include and Exclude limit the columns of the row images. Set at most one.
	Include []string `toml:"include"`
	Exclude []string `toml:"exclude"`
	// KeepInKey publishes in the key a column that Include or Exclude leave out, as Debezium does. Otherwise that is refused.
	KeepInKey bool `toml:"keep_in_key"`
	// Keys give tables other keys than their own.
	Keys []KeyColumns `toml:"keys"`
	// Masks hide or shorten values. The first that matches a column applies.
	Masks []Mask `toml:"masks"`
	// Booleans are TINYINT(1) columns to publish as booleans.
	Booleans []string `toml:"booleans"`
	// BooleansOfAnyWidth lets Booleans match every TINYINT.
	BooleansOfAnyWidth bool `toml:"booleans_of_any_width"`
	// SourceTypes are columns whose schemas also give their MySQL type.
	SourceTypes []string `toml:"source_types"`
	// SourceTypesByType is the same, but matches "database.table.TYPE".
	SourceTypesByType []string `toml:"source_types_by_type"`
}

// KeyColumns is the key of the tables that match.
type KeyColumns struct {
	// Table is a regular expression for "database.table".
	Table string `toml:"table"`
	// Columns are regular expressions for column names, in the key's order.
	Columns []string `toml:"columns"`
}

// Mask hides or shortens values. Those that are not text are published as the mask of their text.
type Mask struct {
	Columns []string `toml:"columns"`
	// With is "asterisks" or "truncate", which take Length, or "hash", which takes Algorithm and Salt.
	With   string `toml:"with"`
	Length int    `toml:"length"`
	// Algorithm is "MD5", "SHA-1", "SHA-224", "SHA-256" (the default), "SHA-384", "SHA-512" or "SHA3-256" and its kin.
	Algorithm string `toml:"algorithm"`
	Salt      string `toml:"salt" secret:"true"`
	// JavaSerialized hashes the value's Java serialization, as Debezium's column.mask.hash without v2 does.
	JavaSerialized bool `toml:"java_serialized"`
}

// Transform is one of Kafka Connect's transforms. Type says which, and which other settings apply.
type Transform struct {
	// Type is "unwrap" (ExtractNewRecordState), "route" (RegexRouter),
	// "logical_table" (ByLogicalTableRouter) or "outbox" (EventRouter).
	Type string `toml:"type"`
	// IfTopic and UnlessTopic are regular expressions that limit the transform to some topics.
	IfTopic     string `toml:"if_topic"`
	UnlessTopic string `toml:"unless_topic"`

	// Regex must match a whole topic, which becomes Replacement, where $1 and ${name} are groups.
	// For outbox it matches the value of RouteByField, and the defaults are
	// "(?<routedByValue>.*)" and "outbox.event.${routedByValue}".
	Regex       string `toml:"regex"`
	Replacement string `toml:"replacement"`
	// RouteByField is the column whose value chooses the topic, for unwrap and
	// outbox. The default for outbox is "aggregatetype".
	RouteByField string `toml:"route_by_field"`

	// UniqueKeys, for logical_table, adds the old topic to the key. Nil means true.
	UniqueKeys *bool `toml:"unique_keys"`
	// KeyField is, for logical_table, that field's name (by default "__dbz__physicalTableIdentifier"),
	// and for outbox, the column with the key (by default "aggregateid").
	KeyField string `toml:"key_field"`
	// KeyRegex and KeyReplacement rewrite the old topic for KeyField.
	KeyRegex       string `toml:"key_regex"`
	KeyReplacement string `toml:"key_replacement"`
	// SchemaNameAdjustment is logical_table's own, for the schemas that it renames.
	SchemaNameAdjustment string `toml:"schema_name_adjustment"`

	// Deletes is what unwrap makes of a delete: "tombstone" (the default), "drop",
	// "rewrite", "rewrite-with-tombstone" or "delete-to-tombstone".
	Deletes string `toml:"deletes"`
	// AddFields and AddHeaders copy parts of the envelope, such as "op", "source.ts_ms" or "table:name".
	AddFields  []string `toml:"add_fields"`
	AddHeaders []string `toml:"add_headers"`
	// FieldPrefix and HeaderPrefix start their names. Nil means "__".
	FieldPrefix  *string `toml:"field_prefix"`
	HeaderPrefix *string `toml:"header_prefix"`
	// NullAsDefault is unwrap's replace.null.with.default, which holds where it rebuilds the row.
	NullAsDefault bool `toml:"null_as_default"`

	// IDField and PayloadField are outbox's columns. The defaults are "id" and "payload".
	IDField      string `toml:"id_field"`
	PayloadField string `toml:"payload_field"`
	// TimestampField is the column with the record's timestamp, if any.
	TimestampField string `toml:"timestamp_field"`
	// SchemaVersionField is the column with the version of the value's schema, if any.
	SchemaVersionField string `toml:"schema_version_field"`
	// Placements publish more columns, each as "column:header|envelope|partition[:alias]".
	Placements []string `toml:"placements"`
	// ExpandJSON turns a JSON payload into a struct.
	ExpandJSON bool `toml:"expand_json"`
	// KeepJSONNulls keeps its null members, as optional bytes.
	KeepJSONNulls bool `toml:"keep_json_nulls"`
	// TombstoneOnEmpty publishes an empty payload as a tombstone.
	TombstoneOnEmpty bool `toml:"tombstone_on_empty"`
	// OnUpdate is what an update of the outbox does: "warn" (the default), "error" (logs one) or "fatal".
	OnUpdate string `toml:"on_update"`
}
