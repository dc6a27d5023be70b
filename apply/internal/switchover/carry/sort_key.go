package carry

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/internal/base/collation"
)

// keyBody returns the body of a function that gives all texts that a collation holds equal one form. It uses MySQL's
// own weights. ICU's are only near them, change with its releases, and would refuse rows that MySQL has taken.
func keyBody(c *collation.Collation) string {
	r := c.Replacements()
	trimmed := func(text string) string {
		if c.PadSpace {
			return "rtrim(" + text + ")"
		}
		return text
	}
	var shortcut string
	if from, to, suffices := asciiReplacements(r); suffices {
		shortcut = fmt.Sprintf("\n  IF $1 ~ '^[ -~]*$' THEN RETURN %s; END IF;",
			trimmed("translate($1, "+postgres.Literal(from)+", "+postgres.Literal(to)+")"))
	}
	longest, unlisted := 1, "piece"
	for piece := range r.Pieces {
		longest = max(longest, utf8.RuneCountInString(piece))
	}
	if r.Supplementary != "" {
		unlisted = "CASE WHEN ascii(piece) > 65535 THEN " + postgres.Literal(r.Supplementary) + " ELSE piece END"
	}
	pieces, _ := json.Marshal(r.Pieces) // a map of strings cannot fail
	return fmt.Sprintf(`DECLARE
  form text := '';
  place int := 1;
  piece text;
  replacement text;
BEGIN%s
  WHILE place <= char_length($1) LOOP
    FOR size IN REVERSE %d..1 LOOP
      piece := substr($1, place, size);
      replacement := %s::jsonb ->> piece;
      EXIT WHEN replacement IS NOT NULL;
    END LOOP;
    form := form || coalesce(replacement, %s);
    place := place + char_length(piece);
  END LOOP;
  RETURN %s;
END`, shortcut, longest, change.LongLiteral(string(pieces)), unlisted, trimmed("form"))
}

// asciiReplacements returns the arguments of translate for printable ASCII. They suffice unless it has contractions or expansions.
func asciiReplacements(r collation.Replacements) (from, to string, suffices bool) {
	for piece := range r.Pieces {
		if len(piece) > 1 && !strings.ContainsFunc(piece, func(c rune) bool { return c < ' ' || c > '~' }) {
			return "", "", false
		}
	}
	for c := ' '; c <= '~'; c++ {
		switch replacement, found := r.Pieces[string(c)]; {
		case !found:
		case utf8.RuneCountInString(replacement) != 1:
			return "", "", false
		default:
			from, to = from+string(c), to+replacement
		}
	}
	return from, to, true
}

// keyFunction plans the function of a collation in a schema, and returns its name.
func (pl *planner) keyFunction(schema, name string, c *collation.Collation) postgres.Name {
	f := function{name: functionName(schema, "key_"+name), parameters: "text", attributes: "RETURNS text IMMUTABLE STRICT PARALLEL SAFE"}
	if !pl.named[f.name] && !pl.present.has(isFunction, f.name, "") { // the body is costly to make
		f.body, pl.named[f.name] = keyBody(c), true
		pl.addShared(f, change.Ahead)
	}
	return f.name
}
