package envelope

import (
	"regexp"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/events"
)

// A schema-change record describes a table as it is afterwards, so only its statement tells a rename from a drop and an add.
// MySQL has accepted that statement, and only names are wanted of it. So this reads far less than the source's parser does.

// Action is what a statement does to a table.
type Action uint8

// The actions.
const (
	CreateTable Action = iota + 1
	DropTable
	DropDatabase
	RenameTable
	AlterColumns
)

// Step is one effect of a statement. For DropDatabase, Table has no Name.
type Step struct {
	Action    Action
	Table, To events.TableName
	// Columns take effect all at once.
	Columns []ColumnChange
}

// ColumnChange renames or redefines a column. From is empty for one that is added, and To for one that is dropped.
type ColumnChange struct {
	From, To string
	// Redefined means that it may get another default.
	Redefined bool
	// Fill is set for one that is added.
	Fill Fill
}

// Fill is what the statement that adds a column says of its value in the rows that exist.
type Fill struct {
	// Computed means that the server works it out for each row.
	Computed bool `json:"computed,omitempty"`
	// Default is a plain number or text. Any other constant has the kind ExpressionDefault.
	Default events.Default `json:"default,omitzero"`
	NotNull bool           `json:"not_null,omitempty"`
}

// lexeme matches, in this order: the opening of a comment that MySQL executes, a comment, a quoted name or text, a word, a sign.
var lexeme = regexp.MustCompile(`(?s)/\*M?!\d*|\*/|/\*.*?\*/|(?:--\s|#)[^\n]*|` + "`(?:[^`]|``)*`" +
	`|"(?:[^"\\]|\\.|"")*"|'(?:[^'\\]|\\.|'')*'|[\w$[:^ascii:]]+|\S`)

// words is the rest of a statement or a clause.
type words []string

func split(statement string) words {
	return slices.DeleteFunc(lexeme.FindAllString(statement, -1), func(word string) bool {
		return strings.HasPrefix(word, "/*") || word == "*/" || strings.HasPrefix(word, "--") || word[0] == '#'
	})
}

// take steps over a phrase if it comes next.
func (w *words) take(phrase ...string) bool {
	found := len(*w) >= len(phrase) && slices.EqualFunc((*w)[:len(phrase)], phrase, strings.EqualFold)
	if found {
		*w = (*w)[len(phrase):]
	}
	return found
}

// takeOne steps over the first of several words that comes next.
func (w *words) takeOne(choices ...string) bool {
	return slices.ContainsFunc(choices, func(word string) bool { return w.take(word) })
}

// skipWait steps over MariaDB's limit on waiting for a lock.
func (w *words) skipWait() {
	if !w.take("NOWAIT") && w.take("WAIT") {
		w.name()
	}
}

func (w *words) name() string {
	if len(*w) == 0 {
		return ""
	}
	word := (*w)[0]
	*w = (*w)[1:]
	if quote := word[:1]; len(word) > 1 && (quote == "`" || quote == `"`) {
		return strings.ReplaceAll(word[1:len(word)-1], quote+quote, quote)
	}
	return word
}

func (w *words) table(database string) events.TableName {
	name := w.name()
	if w.take(".") {
		return events.TableName{Database: name, Name: w.name()}
	}
	return events.TableName{Database: database, Name: name}
}

// clauses cuts at the commas outside parentheses, and ends at a parenthesis that it has not opened.
func (w words) clauses() (all []words) {
	depth, start := 0, 0
	for i, word := range w {
		switch {
		case word == "(":
			depth++
		case word == ")" && depth == 0:
			return append(all, w[start:i])
		case word == ")":
			depth--
		case word == "," && depth == 0:
			all, start = append(all, w[start:i]), i+1
		}
	}
	return append(all, w[start:])
}

// readStatement returns what a statement does to names. Tables that it does not qualify are in database.
func readStatement(statement, database string) (steps []Step) {
	w := split(statement)
	if w.take("SET", "STATEMENT") {
		w = w[1+slices.IndexFunc(w, func(word string) bool { return strings.EqualFold(word, "FOR") }):]
	}
	switch {
	case w.take("CREATE", "OR", "REPLACE", "TABLE"):
		table := w.table(database)
		return []Step{{Action: DropTable, Table: table}, {Action: CreateTable, Table: table}}
	case w.take("CREATE", "TABLE"):
		w.take("IF", "NOT", "EXISTS")
		return []Step{{Action: CreateTable, Table: w.table(database)}}
	case w.take("DROP", "DATABASE"), w.take("DROP", "SCHEMA"), w.take("CREATE", "OR", "REPLACE", "DATABASE"):
		w.take("IF", "EXISTS")
		return []Step{{Action: DropDatabase, Table: events.TableName{Database: w.name()}}}
	case w.take("DROP", "TABLE"), w.take("DROP", "TABLES"):
		w.take("IF", "EXISTS")
		for _, clause := range w.clauses() {
			steps = append(steps, Step{Action: DropTable, Table: clause.table(database)})
		}
	case w.take("RENAME", "TABLE"), w.take("RENAME", "TABLES"):
		w.take("IF", "EXISTS")
		for _, clause := range w.clauses() {
			from := clause.table(database)
			clause.skipWait()
			if clause.take("TO") {
				steps = append(steps, Step{Action: RenameTable, Table: from, To: clause.table(database)})
			}
		}
	case w.take("ALTER"):
		w.take("ONLINE")
		w.take("IGNORE")
		if w.take("TABLE") {
			w.take("IF", "EXISTS")
			return readAlter(w, database)
		}
	}
	return steps
}

// notColumns are the words after ADD or DROP that start something else than a column. Unquoted, none of them can name one.
var notColumns = []string{"INDEX", "KEY", "PRIMARY", "UNIQUE", "FOREIGN", "FULLTEXT", "SPATIAL", "CONSTRAINT", "CHECK", "PARTITION"}

func (w *words) takeColumn() bool {
	return w.take("COLUMN") || !w.takeOne(notColumns...) && !w.take("SYSTEM", "VERSIONING") && !w.take("PERIOD", "FOR") && !w.take("VECTOR", "INDEX")
}

func readAlter(w words, database string) (steps []Step) {
	alter := Step{Action: AlterColumns, Table: w.table(database)}
	w.skipWait()
	for _, clause := range w.clauses() {
		switch {
		case clause.take("RENAME", "COLUMN"), clause.take("CHANGE", "COLUMN"), clause.take("CHANGE"):
			clause.take("IF", "EXISTS")
			from := clause.name()
			redefined := !clause.take("TO")
			alter.Columns = append(alter.Columns, ColumnChange{From: from, To: clause.name(), Redefined: redefined})
		case clause.takeOne("MODIFY", "ALTER") && clause.takeColumn():
			clause.take("IF", "EXISTS")
			name := clause.name()
			alter.Columns = append(alter.Columns, ColumnChange{From: name, To: name, Redefined: true})
		case clause.take("RENAME"):
			if !clause.takeOne("INDEX", "KEY") {
				clause.takeOne("TO", "AS", "=")
				steps = []Step{{Action: RenameTable, Table: alter.Table, To: clause.table(database)}}
			}
		case clause.take("DROP"):
			if clause.takeColumn() {
				clause.take("IF", "EXISTS")
				alter.Columns = append(alter.Columns, ColumnChange{From: clause.name()})
			}
		case clause.take("ADD") && clause.takeColumn():
			alter.Columns = append(alter.Columns, readAdded(clause)...)
		}
	}
	if len(alter.Columns) > 0 {
		steps = slices.Insert(steps, 0, alter)
	}
	return steps
}

func readAdded(w words) (added []ColumnChange) {
	w.take("IF", "NOT", "EXISTS")
	definitions := []words{w}
	if w.take("(") {
		definitions = w.clauses()
	}
	for _, definition := range definitions {
		if definition.takeColumn() {
			name := definition.name()
			added = append(added, ColumnChange{To: name, Fill: definition.fill()})
		}
	}
	return added
}

// fill reads the rest of a column's definition.
func (w words) fill() (f Fill) {
	for len(w) > 0 {
		switch {
		case w.take("AS", "("), w.takeOne("AUTO_INCREMENT", "SERIAL"):
			f.Computed = true
		case w.take("NOT", "NULL"):
			f.NotNull = true
		case w.take("CHECK"), w.take("REFERENCES"):
			return f
		case w.take("DEFAULT"):
			f.Computed = f.Computed || w.takeOne("(", "CURRENT_TIMESTAMP", "LOCALTIME", "LOCALTIMESTAMP") || len(w) > 1 && w[1] == "("
			f.Default = w.constant()
		default:
			w = w[1:]
		}
	}
	return f
}

var plainConstant = regexp.MustCompile(`^(?:(-?\d+(?:\.\d+)?)|'((?:[^'\\]|'')*)')(?: [^'"]|$)`)

func (w words) constant() events.Default {
	switch {
	case w.take("NULL"):
		return events.Default{}
	case w.take("TRUE"):
		return events.Default{Kind: events.LiteralDefault, Text: "1"}
	case w.take("FALSE"):
		return events.Default{Kind: events.LiteralDefault, Text: "0"}
	}
	// A sign and a decimal point are words of their own.
	var text strings.Builder
	for i, word := range w {
		if i > 0 && word != "." && w[i-1] != "." && w[i-1] != "-" {
			text.WriteByte(' ')
		}
		text.WriteString(word)
	}
	found := plainConstant.FindStringSubmatch(text.String())
	if found == nil {
		return events.Default{Kind: events.ExpressionDefault}
	}
	return events.Default{Kind: events.LiteralDefault, Text: found[1] + strings.ReplaceAll(found[2], "''", "'")}
}
