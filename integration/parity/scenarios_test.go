package parity

import (
	"maps"
	"strings"
)

// scenario is one connector. Its properties are lines of name=value.
type scenario struct{ name, properties string }

const (
	payloadOnly = "key.converter.schemas.enable=false\nvalue.converter.schemas.enable=false\n"
	noDDL       = "include.schema.changes=false\n"
	capturedDDL = "schema.history.internal.store.only.captured.tables.ddl=true\n"
	// The modes that stop at what their types cannot hold are spared it.
	inRange = `table.include.list=rows\.pair,types\.\w+_(?:numbers|aliases|texts|times|defaults|zeros|spans)` + "\n"
	shards  = `table.include.list=rows\.shard_.*` + "\n"

	unwrap  = "io.debezium.transforms.ExtractNewRecordState"
	logical = "io.debezium.transforms.ByLogicalTableRouter"
	outbox  = "io.debezium.transforms.outbox.EventRouter"
	regex   = "org.apache.kafka.connect.transforms.RegexRouter"
	topicIs = "org.apache.kafka.connect.transforms.predicates.TopicNameMatches"
	plain   = "org.apache.kafka.connect.storage.StringConverter"
)

var scenarios = []scenario{
	{"types", capturedDDL + `table.include.list=types\..*`},
	{"types-string", noDDL + `table.include.list=types\..*
		decimal.handling.mode=string
		binary.handling.mode=hex
		bigint.unsigned.handling.mode=precise
		time.precision.mode=isostring
		column.propagate.source.type=types\.\w+_(?:numbers|texts|times)\..*`},
	{"types-connect", noDDL + inRange + `decimal.handling.mode=double
		binary.handling.mode=base64
		time.precision.mode=connect
		converters=flags
		flags.type=io.debezium.connector.binlog.converters.TinyIntOneToBooleanConverter`},
	{"types-nanoseconds", noDDL + inRange + `binary.handling.mode=base64-url-safe
		time.precision.mode=nanoseconds
		key.converter.decimal.format=NUMERIC
		value.converter.decimal.format=NUMERIC`},
	{"types-microseconds", noDDL + inRange + payloadOnly + `time.precision.mode=microseconds
		value.converter.replace.null.with.default=false`},
	{"ddl", payloadOnly + `table.include.list=ddl\..*
		provide.transaction.metadata=true`},
	{"cases", capturedDDL + payloadOnly + `table.include.list=case_.*`},
	{"rows", capturedDDL + `table.include.list=rows\.(?:item|pair|keyless|uniq|odd.*)
		provide.transaction.metadata=true
		skipped.operations=none
		include.query=true
		include.schema.comments=true
		schema.name.adjustment.mode=avro
		field.name.adjustment.mode=avro
		heartbeat.interval.ms=3600000`},
	{"columns", noDDL + `table.include.list=rows\.(?:item|keyless|odd.*)
		provide.transaction.metadata=true
		column.exclude.list=rows\.item\.(?:note|data)
		message.key.columns=rows.item:name,id;(.*).keyless:b
		skip.messages.without.change=true
		skipped.operations=d,t
		tombstones.on.delete=false
		extended.headers.enabled=false
		topic.delimiter=_
		topic.transaction=commits
		schema.name.adjustment.mode=avro_unicode
		field.name.adjustment.mode=avro_unicode`},
	{"masks", noDDL + `table.include.list=rows\.(?:item|person)
		include.query=true
		column.mask.with.5.chars=rows.item.name,rows.item.qty
		column.truncate.to.3.chars=rows.item.note,rows.item.data
		column.mask.hash.v2.SHA-256.with.salt.pepper=rows.item.email,rows.person.login
		column.mask.hash.MD5.with.salt.pepper=rows.item.code`},
	{"hidden-key", noDDL + payloadOnly + `table.include.list=rows\.person,types\.\w+_texts
		column.exclude.list=rows\.person\.login
		skip.messages.without.change=true
		column.mask.hash.v2.SHA-256.with.salt.pepper=types\.\w+_texts\.c1`},
	{"listed-order", noDDL + payloadOnly + `table.include.list=rows\.uniq,rows\.pair
		key.converter=` + plain},
	{"no-data", payloadOnly + `database.include.list=outbox,zz
		table.include.list=outbox\..*
		snapshot.mode=no_data`},
	{"unwrap", noDDL + `table.include.list=rows\.(?:item|keyless)
		skipped.operations=none
		transforms=flat
		transforms.flat.type=` + unwrap},
	{"unwrap-rewrite", noDDL + shards + `provide.transaction.metadata=true
		key.converter=` + plain + `
		transforms=flat,rename
		transforms.flat.type=` + unwrap + `
		transforms.flat.delete.tombstone.handling.mode=rewrite-with-tombstone
		transforms.flat.add.fields=op,table,source.ts_ms,total_order,db:schema,before.n,no_such,source.snapshot
		transforms.flat.add.headers=source.table,row,query,snapshot
		transforms.flat.add.headers.prefix=h_
		transforms.flat.replace.null.with.default=true
		transforms.rename.type=` + regex + `
		transforms.rename.regex=([^.]+)\.(?<db>[^.]+)\.(.*)
		transforms.rename.replacement=$3-${db}`},
	{"logical", shards + capturedDDL + `skipped.operations=none
		transforms=merge
		transforms.merge.type=` + logical + `
		transforms.merge.topic.regex=(.*)\.shard_\d+
		transforms.merge.topic.replacement=$1.shards
		transforms.merge.key.field.name=shard
		transforms.merge.key.field.regex=.*_(\d+)
		transforms.merge.key.field.replacement=$1`},
	{"logical-unwrap", noDDL + shards + `tombstones.on.delete=false
		transforms=merge,flat
		transforms.flat.add.headers=op
		transforms.merge.type=` + logical + `
		transforms.merge.topic.regex=(.*)\.shard_\d+
		transforms.merge.topic.replacement=$1.all-shards
		transforms.merge.schema.name.adjustment.mode=avro
		transforms.flat.type=` + unwrap + `
		transforms.flat.delete.tombstone.handling.mode=delete-to-tombstone
		transforms.flat.route.by.field=region
		transforms.flat.predicate=merged
		predicates=merged
		predicates.merged.type=` + topicIs + `
		predicates.merged.pattern=.*shards`},
	{"outbox", noDDL + onlyOutbox + `table.include.list=outbox\..*
		transforms.box.table.expand.json.payload=true`},
	{"outbox-placed", noDDL + onlyOutbox + `table.include.list=outbox\.events
		key.converter=` + plain + `
		transforms.box.route.topic.replacement=${routedByValue}.events
		transforms.box.route.tombstone.on.empty.payload=true
		transforms.box.table.field.event.timestamp=at
		transforms.box.table.field.event.schema.version=version
		transforms.box.table.fields.additional.placement=type:header:eventType,type:envelope,raw:header,part:partition`},
}

const onlyOutbox = `transforms=box
	transforms.box.type=` + outbox + `
	transforms.box.predicate=last
	transforms.box.negate=true
	predicates=last
	predicates.last.type=` + topicIs + `
	predicates.last.pattern=.*last_word
`

// connector returns the properties that both Debezium and replicant are given.
func (s scenario) connector(connection map[string]string) map[string]string {
	const json = "org.apache.kafka.connect.json.JsonConverter"
	properties := map[string]string{"name": s.name, "key.converter": json, "value.converter": json}
	// This is Connect's default, which replicant follows only when it is asked to.
	properties["key.converter.replace.null.with.default"], properties["value.converter.replace.null.with.default"] = "true", "true"
	maps.Copy(properties, connection)
	for line := range strings.Lines(s.properties) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		properties[name] = value
	}
	properties["table.include.list"] += `,zz\.last_word`
	return properties
}
