package syntax

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/internal/base/sqlscan"
)

const (
	maxLength = 64 << 10
	// maxDepth bounds nesting. MySQL prints a sum of n terms in n parentheses.
	maxDepth = 400
)

// parser descends through MySQL's grammar. After an error it has no tokens left, so every loop ends.
type parser struct {
	// tokens holds those that are yet to be read. Its last, of the kind End, is never taken.
	tokens []sqlscan.Token
	depth  int
	err    error
}

// Parse reads an expression that a server has printed.
func Parse(text string) (*Node, error) {
	if len(text) > maxLength {
		return nil, fmt.Errorf("it is longer than %d KiB", maxLength>>10)
	}
	tokens, err := sqlscan.ScanShown(text)
	if err != nil {
		return nil, err
	}
	p := parser{tokens: tokens}
	n := p.expression()
	if p.tokens[0].Kind != sqlscan.End {
		p.unexpected()
	}
	if p.err != nil {
		return nil, p.err
	}
	return n, nil
}

func (p *parser) fail(err error) *Node {
	if p.err == nil {
		p.err, p.tokens = err, []sqlscan.Token{{Kind: sqlscan.End}}
	}
	return &Node{}
}

func (p *parser) unexpected() *Node {
	if p.tokens[0].Kind == sqlscan.End {
		return p.fail(errors.New("it ends too early"))
	}
	return p.fail(fmt.Errorf("%.40q is not understood there", p.tokens[0].Text))
}

func (p *parser) take() sqlscan.Token {
	t := p.tokens[0]
	if t.Kind != sqlscan.End {
		p.tokens = p.tokens[1:]
	}
	return t
}

// acceptAny takes the next token if it is one of these signs or keywords, and returns which.
func (p *parser) acceptAny(texts ...string) (string, bool) {
	i := slices.IndexFunc(texts, p.tokens[0].Is)
	if i < 0 {
		return "", false
	}
	p.take()
	return texts[i], true
}

func (p *parser) accept(texts ...string) bool {
	_, found := p.acceptAny(texts...)
	return found
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.unexpected()
	}
}

func (p *parser) nested(inner func() *Node) *Node {
	if p.depth == maxDepth {
		return p.fail(errors.New("it is nested too deeply"))
	}
	p.depth++
	defer func() { p.depth-- }()
	return inner()
}

// chain reads operands with operators between them, which bind to the left.
func (p *parser) chain(operand func() *Node, operators ...string) *Node {
	n := operand()
	for {
		operator, found := p.acceptAny(operators...)
		switch {
		case !found:
			return n
		case (operator == "+" || operator == "-") && p.accept("interval"):
			n = call(map[string]string{"+": "date_add", "-": "date_sub"}[operator], n, p.expression(), p.keyword())
		case (operator == "and" || operator == "or") && n.IsCall(operator):
			n.Args = append(n.Args, operand())
		default:
			n = call(operator, n, operand())
		}
	}
}

func (p *parser) expression() *Node {
	return p.nested(func() *Node { return p.chain(p.exclusion, "or") })
}

func (p *parser) exclusion() *Node { return p.chain(p.conjunction, "xor") }

func (p *parser) conjunction() *Node { return p.chain(p.negation, "and") }

func (p *parser) negation() *Node {
	if p.accept("not") {
		return call("not", p.nested(p.negation))
	}
	n := p.predicate()
	for {
		switch operator, _ := p.acceptAny("is", "=", "<>", "!=", "<", "<=", ">", ">=", "<=>"); operator {
		case "":
			return n
		case "is":
			n = negatedIf(p.accept("not"), call("is", n, p.keyword()))
		default:
			n = call(strings.Replace(operator, "!=", "<>", 1), n, p.predicate())
		}
	}
}

func negatedIf(not bool, n *Node) *Node {
	if not {
		return call("not", n)
	}
	return n
}

func (p *parser) predicate() *Node {
	subject := p.arithmetic(0)
	not := p.accept("not")
	switch word, _ := p.acceptAny("in", "between", "like", "regexp", "rlike", "member"); word {
	case "in":
		p.expect("(")
		return negatedIf(not, call("in", append([]*Node{subject}, p.arguments()...)...))
	case "between":
		low := p.arithmetic(0)
		p.expect("and")
		return negatedIf(not, call("between", subject, low, p.nested(p.predicate)))
	case "like":
		n := call("like", subject, p.arithmetic(0))
		if p.accept("escape") {
			n.Args = append(n.Args, p.unary())
		}
		return negatedIf(not, n)
	case "regexp", "rlike":
		return negatedIf(not, call("regexp_like", subject, p.arithmetic(0)))
	case "member":
		p.accept("of")
		return negatedIf(not, call("member of", subject, p.unary()))
	}
	if not {
		return p.unexpected()
	}
	return subject
}

// arithmeticLevels lists the operators from the loosest to the tightest.
var arithmeticLevels = [][]string{{"|"}, {"&"}, {"<<", ">>"}, {"+", "-"}, {"*", "/", "%", "div", "mod"}, {"^"}}

func (p *parser) arithmetic(level int) *Node {
	if level == len(arithmeticLevels) {
		return p.unary()
	}
	return p.chain(func() *Node { return p.arithmetic(level + 1) }, arithmeticLevels[level]...)
}

var unaryOperators = map[string]string{"-": "negate", "~": "~", "!": "not"}

func (p *parser) unary() *Node {
	if sign, found := p.acceptAny("-", "~", "!"); found {
		return call(unaryOperators[sign], p.nested(p.unary))
	}
	n := p.primary()
	for p.accept("collate") {
		n = call("collate", n, p.keyword())
	}
	return n
}

func (p *parser) keyword() *Node {
	if kind := p.tokens[0].Kind; kind != sqlscan.Word && kind != sqlscan.Name {
		return p.unexpected()
	}
	return &Node{Kind: Keyword, Text: strings.ToLower(p.take().Text)}
}

// arguments reads a list up to its closing parenthesis, and takes that too.
func (p *parser) arguments() (args []*Node) {
	if p.accept(")") {
		return nil
	}
	for len(args) == 0 || p.accept(",") {
		args = append(args, p.expression())
	}
	p.expect(")")
	return args
}
