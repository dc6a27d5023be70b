package predicate

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/replicant-cdc/replicant/internal/base/sqlscan"
)

// parser descends through MySQL's precedence: OR, AND, NOT, IS, and then the comparisons.
type parser struct {
	text string
	// tokens holds those that are yet to be read. Its last, of the kind End, is never taken.
	tokens []token
	names  []Name
	depth  int
}

func parse(text string) (*Condition, error) {
	tokens, err := scan(text)
	if err != nil {
		return nil, err
	}
	p := parser{text: text, tokens: tokens}
	p.accept("WHERE")
	if p.tokens[0].Kind == sqlscan.End {
		return nil, errors.New("the condition is empty: write one such as tenant_id = 7, or TRUE for all rows")
	}
	root, err := p.disjunction()
	if err != nil {
		return nil, err
	}
	if p.accept(";") && p.tokens[0].Kind != sqlscan.End {
		return nil, p.fail("text follows the semicolon: give one condition, and join its parts with AND or OR")
	}
	if p.tokens[0].Kind != sqlscan.End {
		return nil, p.unexpected("AND, OR or the end")
	}
	return &Condition{root: root, names: distinct(p.names)}, nil
}

func (p *parser) take() token {
	t := p.tokens[0]
	p.tokens = p.tokens[1:]
	return t
}

// accept takes the next token if it is one of these signs or keywords.
func (p *parser) accept(texts ...string) bool {
	found := slices.ContainsFunc(texts, p.tokens[0].Is)
	if found {
		p.take()
	}
	return found
}

func (p *parser) expect(text string) error {
	if !p.accept(text) {
		return p.unexpected(text)
	}
	return nil
}

// fail returns an error about the next token.
func (p *parser) fail(format string, args ...any) error {
	return sqlscan.ErrorAt(p.text, p.tokens[0].Start, format, args...)
}

func (p *parser) unexpected(wanted string) error {
	t := p.tokens[0]
	if t.Kind == sqlscan.End {
		return p.fail("the condition ends where %s must follow", wanted)
	}
	found := shorten(p.text[t.Start:t.End])
	if reason, ok := unsupported[strings.ToUpper(found)]; ok {
		return p.fail("%s %s", found, reason)
	}
	return p.fail("found %q where %s must be", found, wanted)
}

func (p *parser) disjunction() (node, error) { return p.junction(p.conjunction, "OR") }

func (p *parser) conjunction() (node, error) { return p.junction(p.negation, "AND", "&&") }

func (p *parser) junction(term func() (node, error), words ...string) (node, error) {
	var terms []node
	for len(terms) == 0 || p.accept(words...) {
		next, err := term()
		if err != nil {
			return nil, err
		}
		terms = append(terms, next)
	}
	return join(words[0], terms), nil
}

func (p *parser) nested(inner func() (node, error)) (node, error) {
	if p.depth == maxDepth {
		return nil, p.fail("parentheses and NOT are nested more than %d deep: simplify the condition", maxDepth)
	}
	p.depth++
	defer func() { p.depth-- }()
	return inner()
}

func (p *parser) negation() (node, error) {
	if p.accept("NOT") {
		term, err := p.nested(p.negation)
		return negation{term}, err
	}
	subject, err := p.predicate()
	if err != nil || !p.accept("IS") {
		return subject, err
	}
	n := is{subject: subject, not: p.accept("NOT")}
	_, isOperand := subject.(operand)
	switch {
	case !isOperand && p.tokens[0].Is("NULL"):
		return nil, p.fail("IS NULL follows a condition: test its columns, as in a IS NULL OR b IS NULL")
	case p.accept("NULL"):
		n.wanted = isNull
	case p.accept("TRUE"):
		n.wanted = isTrue
	case p.accept("FALSE"):
		n.wanted = isFalse
	case p.tokens[0].Is("DISTINCT"):
		return nil, p.fail("MySQL has no IS DISTINCT FROM: write a <=> b, or NOT a <=> b")
	default:
		return nil, p.unexpected("NULL, TRUE or FALSE")
	}
	return n, nil
}

var operators = map[string]operator{"=": equal, "<>": unequal, "!=": unequal, "<": less, "<=": less | equal, ">": greater, ">=": greater | equal}

func (p *parser) predicate() (node, error) {
	first, err := p.primary()
	if err != nil {
		return nil, err
	}
	next := p.tokens[0]
	op, compares := operators[next.Text]
	compares = compares && next.Kind == sqlscan.Sign
	if !compares && !slices.ContainsFunc([]string{"<=>", "NOT", "IN", "BETWEEN", "LIKE"}, next.Is) {
		return first, nil
	}
	subject, ok := first.(operand)
	if !ok {
		return nil, p.fail("a condition cannot be compared: use IS TRUE, IS FALSE, AND or OR")
	}
	if compares {
		p.take()
		right, err := p.operand()
		return comparison{subject, right, op}, err
	}
	if p.accept("<=>") {
		right, err := p.operand()
		return nullSafeEqual{subject, right}, err
	}
	not := p.accept("NOT")
	switch {
	case p.accept("IN"):
		return p.inList(subject, not)
	case p.accept("BETWEEN"):
		return p.between(subject, not)
	case p.accept("LIKE"):
		return p.like(subject, not)
	case p.tokens[0].Is("NULL"):
		return nil, p.fail("IS is missing: write IS NOT NULL")
	}
	return nil, p.unexpected("IN, BETWEEN or LIKE")
}

func (p *parser) inList(subject operand, not bool) (node, error) {
	if err := p.expect("("); err != nil {
		return nil, err
	}
	n := inList{subject: subject, not: not}
	for len(n.items) == 0 || p.accept(",") {
		item, err := p.operand()
		if err != nil {
			return nil, err
		}
		n.items = append(n.items, item)
	}
	if !p.accept(")") {
		return nil, p.unexpected("a comma or )")
	}
	return n, nil
}

func (p *parser) between(subject operand, not bool) (node, error) {
	low, err := p.operand()
	if err != nil {
		return nil, err
	}
	if err := p.expect("AND"); err != nil {
		return nil, err
	}
	high, err := p.operand()
	return between{subject, low, high, not}, err
}

func (p *parser) like(subject operand, not bool) (node, error) {
	pattern, err := p.operand()
	n := like{subject, pattern, '\\', not}
	if err != nil || !p.accept("ESCAPE") {
		return n, err
	}
	// The servers disagree about an empty escape, a wildcard, and characters of several bytes.
	escape := p.tokens[0].literal
	if escape.kind != quotedText || len(escape.text) != 1 || escape.text[0] >= utf8.RuneSelf || strings.ContainsAny(escape.text, "%_\x00") {
		return nil, p.fail("ESCAPE needs one ASCII character other than %% and _, as in ESCAPE '!'")
	}
	p.take()
	n.escape = escape.text[0]
	return n, nil
}

// primary reads an operand, or anything in parentheses.
func (p *parser) primary() (node, error) {
	if !p.accept("(") {
		return p.plainOperand()
	}
	inner, err := p.nested(p.disjunction)
	if err != nil {
		return nil, err
	}
	if p.tokens[0].Is(",") {
		return nil, p.fail("lists of columns cannot be compared: write (a = 1 AND b = 2) OR (a = 3 AND b = 4)")
	}
	return inner, p.expect(")")
}

func (p *parser) operand() (operand, error) {
	start := p.tokens[0].Start
	n, err := p.primary()
	o, ok := n.(operand)
	if err == nil && !ok {
		return o, sqlscan.ErrorAt(p.text, start, "a condition stands where a column or a value must be: join conditions with AND or OR")
	}
	return o, err
}

func (p *parser) plainOperand() (operand, error) {
	t := p.tokens[0]
	switch {
	case t.literal.kind != 0:
		return p.take().literal, nil
	case t.Is("-"), t.Is("+"):
		p.take()
		if !p.tokens[0].literal.isNumber() {
			return operand{}, sqlscan.ErrorAt(p.text, t.Start, "%s %s", t.Text, noArithmetic)
		}
		if t.Is("-") {
			return negated(p.take().literal), nil
		}
		return p.take().literal, nil
	case p.accept("NULL"):
		return operand{kind: nullLiteral}, nil
	case p.accept("TRUE"):
		return operand{kind: exactNumber, text: "1"}, nil
	case p.accept("FALSE"):
		return operand{kind: exactNumber, text: "0"}, nil
	case t.Kind == sqlscan.Name:
		return p.column()
	case t.Kind != sqlscan.Word, slices.Contains(reserved, strings.ToUpper(t.Text)):
		return operand{}, p.unexpected("a column or a value")
	case p.tokens[1].Is("("):
		return operand{}, p.fail("%s", noFunction(t.Text))
	case p.tokens[1].literal.isString():
		return p.prefixedLiteral()
	}
	return p.column()
}

// prefixes gives the kind of a string that follows one of these words.
var prefixes = map[string]operandKind{
	"DATE": dateLiteral, "TIME": timeLiteral, "TIMESTAMP": timestampLiteral, "N": quotedText, "_UTF8MB4": quotedText, "_UTF8MB3": quotedText, "_UTF8": quotedText,
}

func (p *parser) prefixedLiteral() (operand, error) {
	word, literal := p.tokens[0].Text, p.tokens[1].literal
	kind, known := prefixes[strings.ToUpper(word)]
	switch {
	case known && literal.kind == quotedText:
		p.tokens = p.tokens[2:]
		return operand{kind: kind, text: literal.text}, nil
	case word[0] == '_':
		return operand{}, p.fail("%s is not needed, since a value takes its column's character set: remove it", shorten(word))
	}
	return p.column()
}

func (p *parser) column() (operand, error) {
	parts := []string{"", "", p.take().Text}
	for len(parts) < 5 && p.accept(".") {
		if kind := p.tokens[0].Kind; kind != sqlscan.Word && kind != sqlscan.Name {
			return operand{}, p.unexpected("a column's name")
		}
		parts = append(parts, p.take().Text)
	}
	parts = parts[len(parts)-3:]
	name := Name{parts[0], parts[1], parts[2]}
	p.names = append(p.names, name)
	return operand{kind: columnName, name: name}, nil
}
