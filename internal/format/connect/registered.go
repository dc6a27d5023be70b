package connect

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// PrecisionParameter and ScaleParameter qualify a Decimal.
const (
	PrecisionParameter = "connect.decimal.precision"
	ScaleParameter     = "scale"
)

// Reference is a schema that a registered one uses, under the name that it uses.
type Reference struct{ Name, Text string }

// Budget bounds a schema from outside. Named types can be used many times over, so a short
// text can describe a tree that is endless or immense.
type Budget struct{ nodes int }

// Spend accounts for one place in the tree.
func (b *Budget) Spend(depth int) error {
	const maxDepth, maxNodes = 64, 100_000
	if b.nodes++; depth > maxDepth || b.nodes > maxNodes {
		return fmt.Errorf("the schema is recursive, nests deeper than %d or has more than %d parts", maxDepth, maxNodes)
	}
	return nil
}

// ErrExpansion refuses a message whose items cost next to nothing and decode to much.
var ErrExpansion = errors.New("the message would decode to over 64 times its size")

// ExpansionLimit is the most that a message of this size may decode to.
func ExpansionLimit(size int) int { return 16<<20 + 64*size }

var identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// CheckNames refuses the names that Avro and Protobuf, which format is one of, do not allow.
func CheckNames(s *Schema, format string) error {
	const rule = "where names consist of A-Z, a-z, 0-9 and _ and start with no digit"
	if s.Type == Array {
		return CheckNames(s.Items, format)
	}
	if s.Type != Struct {
		return nil
	}
	for part := range strings.SplitSeq(s.Name, ".") {
		if s.Name == "" || identifier.MatchString(part) {
			continue
		}
		fix := `set schema_name_adjustment (schema.name.adjustment.mode in a connector file) to "avro"`
		if part == "" || part[0] >= '0' && part[0] <= '9' && !strings.HasPrefix(s.Name, part) {
			fix = "schema_name_adjustment mends a digit only at the very start, so choose another template in topics.rows"
		}
		return fmt.Errorf("the schema name %q is not legal in %s, %s: %s", s.Name, format, rule, fix)
	}
	seen := map[string]bool{}
	for _, f := range s.Fields {
		if !identifier.MatchString(f.Name) {
			return fmt.Errorf(`the field name %q of %s is not legal in %s, %s: set field_name_adjustment (field.name.adjustment.mode in a connector file) to "avro"`,
				f.Name, s.Name, format, rule)
		}
		if seen[f.Name] {
			return fmt.Errorf(`%s has two fields named %q: set field_name_adjustment to "avro_unicode"`, s.Name, f.Name)
		}
		seen[f.Name] = true
		if err := CheckNames(f.Schema, format); err != nil {
			return err
		}
	}
	return nil
}

// SplitName cuts a full name at its last dot.
func SplitName(full string) (namespace, name string) {
	dot := strings.LastIndexByte(full, '.')
	return full[:max(dot, 0)], full[dot+1:]
}

// Fitting says what a format can do about the differences between our schema and a given one.
type Fitting struct {
	// Open means that fields which the given schema lacks are written all the same.
	Open bool
	// NullAsZero means that a null can be left out, and then reads as zero. Only metadata is treated so.
	NullAsZero bool
}

// Check returns an error, naming the field, unless every value of ours can be written under the
// given schema with its meaning intact. The given one may lack metadata, as an older Debezium's does.
// Fields that only the given one has are the format's to judge.
func (f Fitting) Check(ours, given *Schema) error {
	root := *ours
	root.Optional = false // a null message is not encoded
	return f.check("the message", &root, given, false)
}

func (f Fitting) check(place string, ours, given *Schema, metadata bool) error {
	switch {
	case !holds(given, ours):
		return fmt.Errorf("%s is %s, but the given schema has %s", place, describe(ours), describe(given))
	case ours.Optional && !given.Optional && (!metadata || !f.NullAsZero):
		return fmt.Errorf("%s can be null, which the given schema does not allow", place)
	case ours.Type == Array:
		return f.check("an item of "+place, ours.Items, given.Items, metadata)
	}
	for _, field := range ours.Fields {
		inner, about := fmt.Sprintf("field %q", field.Name), metadata || isMetadata(ours, field.Name)
		if ours.Name != "" {
			inner += " of " + ours.Name
		}
		if i := given.FieldIndex(field.Name); i >= 0 {
			if err := f.check(inner, field.Schema, given.Fields[i].Schema, about); err != nil {
				return err
			}
		} else if !about && !f.Open {
			return fmt.Errorf("%s is missing from the given schema", inner)
		}
	}
	return nil
}

func isMetadata(parent *Schema, field string) bool {
	if strings.HasSuffix(parent.Name, ".Envelope") {
		return field == "source" || field == "transaction" || strings.HasPrefix(field, "ts_")
	}
	return parent.IsMetadata()
}

// IsMetadata reports whether s is one of the connector's own structs, such as the
// source block or a transaction's record, which hold no row.
func (s *Schema) IsMetadata() bool { return strings.HasPrefix(s.Name, "io.debezium.connector.") }

var integerSizes = map[Type]int{Int8: 8, Int16: 16, Int32: 32, Int64: 64}

// synonyms maps the logical types that mean what another does to that one.
var synonyms = map[string]string{
	"io.debezium.time.Date": DateName, "io.debezium.time.Time": TimeName, "io.debezium.time.Timestamp": TimestampName,
}

func holds(given, ours *Schema) bool {
	size := integerSizes[ours.Type]
	switch {
	case given.Type != ours.Type && (size == 0 || size > integerSizes[given.Type]) && (ours.Type != Float || given.Type != Double):
		return false
	case ours.Name == DecimalName || given.Name == DecimalName:
		scale, precision := given.Parameter(ScaleParameter), given.Parameter(PrecisionParameter)
		return ours.Name == given.Name && (scale == "" || scale == ours.Parameter(ScaleParameter)) &&
			(precision == "" || number(precision) >= number(ours.Parameter(PrecisionParameter)))
	}
	// Any other name is no logical type, but a record's name or a title for people.
	logical := strings.HasPrefix(given.Name, "io.debezium.") || strings.HasPrefix(given.Name, "org.apache.kafka.")
	return ours.Type == Struct || !logical || cmp.Or(synonyms[given.Name], given.Name) == cmp.Or(synonyms[ours.Name], ours.Name)
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

func describe(s *Schema) string {
	switch {
	case s.Name == DecimalName:
		return fmt.Sprintf("decimal(%s,%s)", s.Parameter(PrecisionParameter), s.Parameter(ScaleParameter))
	case s.Name != "":
		return fmt.Sprintf("%s (%s)", s.Type, s.Name)
	}
	return string(s.Type)
}

// Enclose ends a JSON object or array whose members, from start on, each began with a comma.
func Enclose(dst []byte, start int, brackets string) []byte { return enclose(dst, start, brackets) }

// Discard is the Writer that writes nothing, as for metadata that a given schema lacks.
type Discard struct{}

func (Discard) Null(dst []byte) []byte             { return dst }
func (Discard) Bool(dst []byte, _ bool) []byte     { return dst }
func (Discard) Int(dst []byte, _ int64) []byte     { return dst }
func (Discard) Float(dst []byte, _ float64) []byte { return dst }
func (Discard) Bytes(dst, _ []byte) []byte         { return dst }
func (Discard) Open(dst []byte, _ int) []byte      { return dst }
func (Discard) Close(dst []byte, _ int) []byte     { return dst }
func (Discard) Member(int) Writer                  { return Discard{} }

// Verifier is a Codec's Root that cannot write every value of its schema. It must be
// shown what it appended for each message, and its error stops the stream.
type Verifier interface {
	Verify(payload []byte) error
}
