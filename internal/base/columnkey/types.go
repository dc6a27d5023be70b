package columnkey

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/replicant-cdc/replicant/internal/base/spelling"
)

// ColumnType is a column's type as SHOW CREATE TABLE spells it.
type ColumnType struct {
	// Name is in lower case.
	Name string
	// Sizes are the numbers in its parentheses. One that is left out is zero.
	Sizes    [2]int
	Unsigned bool
}

// typeKey is a type that may leave out its sizes and its sign, and then stands for all.
type typeKey struct {
	name  string
	sizes []int
	// sign is "signed", "unsigned" or empty.
	sign string
}

var typeSyntax = regexp.MustCompile(`^\s*([a-z][a-z0-9]*(?:\s+precision)?)\s*(?:\(\s*(\d{1,9})\s*(?:,\s*(\d{1,9})\s*)?\))?\s*(signed|unsigned)?\s*$`)

var (
	numberTypes = []string{"tinyint", "smallint", "mediumint", "int", "bigint", "decimal", "float", "double"}
	// sizedTypes are the other types that take a number in parentheses.
	sizedTypes = []string{"bit", "time", "datetime", "timestamp", "char", "varchar", "binary", "varbinary", "vector"}
	typeNames  = slices.Concat(numberTypes, sizedTypes, []string{
		"year", "date", "tinytext", "text", "mediumtext", "longtext", "tinyblob", "blob", "mediumblob", "longblob",
		"enum", "set", "json", "geometry", "uuid", "inet4", "inet6",
	})
	aliases = map[string]string{"integer": "int", "numeric": "decimal", "real": "double", "double precision": "double"}
)

func parseType(text string) (typeKey, error) {
	match := typeSyntax.FindStringSubmatch(strings.ToLower(text))
	if match == nil {
		return typeKey{}, errors.New(`write a MySQL type as in "bigint unsigned" or "decimal(10,2)", or a column as "database.table.column"`)
	}
	name := strings.Join(strings.Fields(match[1]), " ")
	k := typeKey{name: cmp.Or(aliases[name], name), sign: match[4]}
	for _, digits := range match[2:4] {
		if size, err := strconv.Atoi(digits); err == nil {
			k.sizes = append(k.sizes, size)
		}
	}
	if name == "bool" || name == "boolean" {
		k.name, k.sizes = "tinyint", []int{1}
	}
	return k, k.validate(text)
}

func (k typeKey) validate(text string) error {
	isNumber := slices.Contains(numberTypes, k.name)
	switch {
	case !slices.Contains(typeNames, k.name):
		hint := ""
		if nearest := spelling.Nearest(k.name, typeNames); nearest != "" {
			hint = fmt.Sprintf(" (the nearest is %q)", nearest)
		}
		return fmt.Errorf(`MySQL has no such type%s; for every column of that name write "*.%s"`, hint, strings.TrimSpace(text))
	case k.sign != "" && !isNumber:
		return fmt.Errorf("%s has no sign: remove %q", k.name, k.sign)
	case len(k.sizes) > 0 && !isNumber && !slices.Contains(sizedTypes, k.name):
		return fmt.Errorf("%s has no size: remove the parentheses", k.name)
	}
	return nil
}

func (k typeKey) matches(t ColumnType) bool {
	return k.name == t.Name && slices.Equal(k.sizes, t.Sizes[:len(k.sizes)]) && (k.sign == "" || (k.sign == "unsigned") == t.Unsigned)
}

// precision counts a size for more than a sign.
func (k typeKey) precision() int { return 2*len(k.sizes) + min(len(k.sign), 1) }
