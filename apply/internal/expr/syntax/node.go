package syntax

import (
	"fmt"
	"strings"
)

// Node is an expression.
type Node struct {
	Kind Kind
	// Text is a literal's value, a column's name, or a keyword, function or operator in lower case.
	Text string
	// Charset is the one that introduces a String, if any.
	Charset string
	Args    []*Node
}

// Kind is a sort of Node.
type Kind uint8

// The kinds. An operator is a Call, and so are the forms with keywords of their own:
//
//	a NOT IN (b, c)                       not(in(a, b, c))
//	a IS TRUE                             is(a, true)
//	CASE WHEN a THEN b END                case(a, b, NULL)
//	CASE a WHEN b THEN c ELSE d END       case(=(a, b), c, d)
//	CAST(a AS DECIMAL(5, 1))              cast(a, decimal(5, 1))
//	a - INTERVAL b DAY                    date_sub(a, b, day)
//	TRIM(LEADING a FROM b)                trim(b, a, leading)
const (
	Null Kind = iota
	Number
	String
	// Hex is a literal such as 0x41, whose Text is its bytes.
	Hex
	Column
	Call
	// Keyword is a unit, a type, a collation or the like. A type has its sizes in Args, and may have a Charset.
	Keyword
)

func call(name string, args ...*Node) *Node { return &Node{Kind: Call, Text: name, Args: args} }

// IsCall reports whether n is that function or operator.
func (n *Node) IsCall(name string) bool { return n.Kind == Call && n.Text == name }

// String returns the expression with every operator as a call.
func (n *Node) String() string {
	switch {
	case n.Kind == Null:
		return "NULL"
	case n.Kind == String:
		return fmt.Sprintf("%q", n.Text)
	case n.Kind == Hex:
		return fmt.Sprintf("0x%x", n.Text)
	case n.Kind != Call && len(n.Args) == 0:
		return n.Text
	}
	args := make([]string, len(n.Args))
	for i, arg := range n.Args {
		args[i] = arg.String()
	}
	return n.Text + "(" + strings.Join(args, ", ") + ")"
}
