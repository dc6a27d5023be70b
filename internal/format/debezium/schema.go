package debezium

import (
	"strconv"

	"github.com/replicant-cdc/replicant/internal/format/jsontext"
)

// schema is a Kafka Connect schema.
type schema struct {
	kind       string
	fields     []schema // of a struct
	items      *schema  // of an array
	optional   bool
	name       string
	version    int
	doc        string
	parameters []parameter
	fallback   []byte // the default, as JSON
	field      string // the name within the enclosing struct
}

type parameter struct{ name, value string }

var (
	booleanSchema = schema{kind: "boolean"}
	int16Schema   = schema{kind: "int16"}
	int32Schema   = schema{kind: "int32"}
	int64Schema   = schema{kind: "int64"}
	floatSchema   = schema{kind: "float"}
	doubleSchema  = schema{kind: "double"}
	stringSchema  = schema{kind: "string"}
	bytesSchema   = schema{kind: "bytes"}
)

func structOf(name string, version int, fields ...schema) schema {
	return schema{kind: "struct", name: name, version: version, fields: fields}
}

func arrayOf(items schema) schema { return schema{kind: "array", items: &items} }

func (s schema) logical(name string, parameters ...parameter) schema {
	s.name, s.version, s.parameters = name, 1, parameters
	return s
}

func (s schema) orNull() schema {
	s.optional = true
	return s
}

func (s schema) as(field string) schema {
	s.field = field
	return s
}

func (s schema) withDefault(value []byte) schema {
	s.fallback = value
	return s
}

func (s schema) withDoc(doc string) schema {
	s.doc = doc
	return s
}

// opening returns what stands before the payload in a message that carries its schema.
func (s schema) opening() []byte {
	return append(s.appendJSON([]byte(`{"schema":`)), `,"payload":`...)
}

// appendJSON writes the members in JsonConverter's order.
func (s schema) appendJSON(dst []byte) []byte {
	dst = jsontext.AppendString(append(dst, `{"type":`...), s.kind)
	if s.kind == "struct" {
		dst = appendList(append(dst, `,"fields":`...), s.fields, func(dst []byte, field schema) []byte {
			return field.appendJSON(dst)
		})
	}
	if s.items != nil {
		dst = s.items.appendJSON(append(dst, `,"items":`...))
	}
	dst = strconv.AppendBool(append(dst, `,"optional":`...), s.optional)
	if s.name != "" {
		dst = jsontext.AppendString(append(dst, `,"name":`...), s.name)
	}
	if s.version != 0 {
		dst = jsontext.AppendInt(append(dst, `,"version":`...), int64(s.version))
	}
	if s.doc != "" {
		dst = jsontext.AppendString(append(dst, `,"doc":`...), s.doc)
	}
	if len(s.parameters) > 0 {
		dst = append(dst, `,"parameters":`...)
		start := len(dst)
		for _, p := range s.parameters {
			dst = jsontext.AppendString(appendMember(dst, p.name), p.value)
		}
		dst = closeObject(dst, start)
	}
	if s.fallback != nil {
		dst = append(append(dst, `,"default":`...), s.fallback...)
	}
	if s.field != "" {
		dst = jsontext.AppendString(append(dst, `,"field":`...), s.field)
	}
	return append(dst, '}')
}
