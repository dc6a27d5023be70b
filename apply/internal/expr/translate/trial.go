package translate

import (
	"fmt"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
)

// Trial compares an expression with its translation, on values that MySQL supplies.
type Trial struct {
	// Inputs are the columns that the translation reads.
	Inputs []*Column
	// Source is the expression for MySQL. Its result is to be read as text.
	Source string
	// Differs is true in the target where the translation gives another value than MySQL's.
	Differs string
	// Random means that no two results are alike.
	Random bool
}

// The columns of text in which a Trial's Differs finds MySQL's result, and the time at which MySQL computed it.
const (
	Expected = "_replicant_expected"
	Now      = "_replicant_now"
)

// Trial returns that of an expression. Both sides must have their sessions in UTC.
func (table Table) Trial(text string) (Trial, error) {
	t := &translator{Table: table, inTrial: true}
	v := t.translate(t.parse(text))
	source, expected := "("+text+")", postgres.Quote(Expected)
	switch v.class {
	case classBytes:
		source, expected = "HEX"+source, invoke("decode", expected, "'hex'")
	case classBoolean:
		source, expected = "("+source+" <> 0)", cast(expected, "bool")
	case classInteger: // this makes a number of a BIT
		source, expected = "("+source+" + 0)", cast(expected, "numeric")
	case classFloat: // and this prints all the digits of a FLOAT
		source, expected = "("+source+" + 0e0)", cast(expected, "float8")
	default:
		expected = cast(expected, classes[v.class].sqlType)
	}
	differs, err := t.finish(fmt.Sprintf("%s IS DISTINCT FROM %s", atScale(v), expected))
	return Trial{Inputs: t.inputs, Source: source, Differs: differs, Random: t.draws > 0}, err
}
