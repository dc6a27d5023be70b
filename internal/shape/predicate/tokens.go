package predicate

import (
	"strconv"
	"strings"

	"github.com/replicant-cdc/replicant/internal/base/sqlscan"
)

// token is one of a condition, with its value if it is a literal.
type token struct {
	sqlscan.Token
	literal operand
}

var stringKinds = map[sqlscan.Kind]operandKind{sqlscan.String: quotedText, sqlscan.HexNumber: hexNumber, sqlscan.HexString: hexString}

// scan returns the tokens of text. The last is of the kind End.
func scan(text string) ([]token, error) {
	scanned, err := sqlscan.Scan(text)
	tokens := make([]token, len(scanned))
	for i, t := range scanned {
		tokens[i].Token = t
		if kind, isString := stringKinds[t.Kind]; isString {
			tokens[i].literal = operand{kind: kind, text: t.Text}
		}
		if t.Kind != sqlscan.Number {
			continue
		}
		number, ok := parseNumber(t.Text)
		if !ok {
			return nil, sqlscan.ErrorAt(text, t.Start,
				"the number %s is beyond what MySQL holds exactly: give at most 65 digits, 30 of them after the point", shorten(t.Text))
		}
		tokens[i].literal = number
	}
	return tokens, err
}

// parseNumber takes the text of a number token, and spells it in one way.
func parseNumber(form string) (number operand, ok bool) {
	if strings.ContainsAny(form, "eE") {
		f, err := strconv.ParseFloat(form, 64)
		return operand{kind: floatNumber, text: strconv.FormatFloat(f, 'e', -1, 64)}, err == nil
	}
	whole, fraction, _ := strings.Cut(form, ".")
	whole, fraction = strings.TrimLeft(whole, "0"), strings.TrimRight(fraction, "0")
	ok = len(whole)+len(fraction) <= 65 && len(fraction) <= 30
	if whole == "" {
		whole = "0"
	}
	return operand{kind: exactNumber, text: strings.TrimSuffix(whole+"."+fraction, ".")}, ok
}

// negated returns a number with the other sign.
func negated(number operand) operand {
	if positive, ok := strings.CutPrefix(number.text, "-"); ok {
		number.text = positive
	} else if number.text != "0" {
		number.text = "-" + number.text
	}
	return number
}
