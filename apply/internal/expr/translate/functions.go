package translate

import (
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/expr/syntax"
)

// function translates one of MySQL's functions or operators.
type function struct {
	// fewest and most bound the number of its arguments.
	fewest, most int
	translate    func(t *translator, args []value) value
}

const many = maxSteps

// functions goes by the names that the servers print, with the parser's for operators. init fills it, since its entries refer to it.
var functions = map[string]function{}

func init() {
	for _, group := range []map[string]function{logicFunctions(), numberFunctions(), textFunctions(), bytesFunctions(), timeFunctions(), jsonFunctions()} {
		for names, f := range group {
			for name := range strings.FieldsSeq(names) {
				functions[name] = f
			}
		}
	}
}

// apply translates a call.
func apply(t *translator, n *syntax.Node) value {
	f, known := functions[n.Text]
	switch {
	case !known:
		return t.refuse("%s is not translated", strings.ToUpper(n.Text))
	case len(n.Args) < f.fewest || len(n.Args) > f.most:
		return t.refuse("%s is not translated with %d arguments", strings.ToUpper(n.Text), len(n.Args))
	case n.Text == "is" && n.Args[0].Kind == syntax.Column && n.Args[1].Text == "null" && t.column(n.Args[0].Text) != nil:
		return booleanOf("(%s IS NULL)", columnSQL(t, t.column(n.Args[0].Text))) // whatever its type
	}
	args := make([]value, len(n.Args))
	for i, arg := range n.Args {
		args[i] = t.translate(arg)
	}
	if t.err != nil {
		return null
	}
	return f.translate(t, args)
}

// constant returns the number that an argument must be a literal for.
func constant(t *translator, v value, what string) int {
	n, ok := v.smallInteger()
	if !ok {
		t.refuse("%s is not a constant integer", what)
	}
	return n
}

// constantText returns the text that an argument must be a literal for.
func constantText(t *translator, v value, what string) string {
	if !v.isLiteral || !v.class.isString() {
		t.refuse("%s is not a constant", what)
	}
	return textLiteral(t, v.literal, "").literal
}
