package ddl

func (p *parser) createDatabase(replace bool) Statement {
	d := &databaseChange{session: p.session, drop: replace, create: true, ifNotExists: p.accept("IF NOT EXISTS")}
	d.name = p.foldName(p.name())
	return p.databaseStatement(d)
}

func (p *parser) alterDatabase() Statement {
	d := &databaseChange{session: p.session, name: p.database}
	if !p.sees("DEFAULT", "CHARACTER", "CHAR", "COLLATE", "READ ONLY") && !p.atUnreservedDatabaseOption() {
		d.name = p.foldName(p.name())
	}
	return p.databaseStatement(d)
}

// atUnreservedDatabaseOption tells an option from a database that has the same name.
func (p *parser) atUnreservedDatabaseOption() bool {
	ahead := *p
	return ahead.accept("CHARSET", "ENCRYPTION", "COMMENT") &&
		!ahead.sees("DEFAULT", "CHARACTER", "CHAR", "CHARSET", "COLLATE", "READ", "ENCRYPTION", "COMMENT")
}

func (p *parser) dropDatabase() Statement {
	p.accept("IF EXISTS")
	return p.databaseStatement(&databaseChange{session: p.session, drop: true, name: p.foldName(p.name())})
}

// databaseStatement reads the options. None but the character set has a bearing on tables.
func (p *parser) databaseStatement(d *databaseChange) Statement {
	s := p.unlessFailed(Statement{Kind: Definition, Database: d.name, WholeDatabase: d.drop, AltersDatabase: !d.drop && !d.create, definition: d})
	for !p.atEnd() {
		if !p.acceptCollation(&d.collation) {
			p.skip()
		}
	}
	return s
}

// acceptCollation reads a CHARACTER SET or COLLATE clause.
func (p *parser) acceptCollation(spec *collationSpec) bool {
	var field *string
	switch {
	case p.accept("CHARACTER SET", "CHAR SET", "CHARSET"):
		field = &spec.charset
	case p.accept("COLLATE"):
		field = &spec.collation
	default:
		return false
	}
	p.accept("=")
	*field = canonicalCharset(p.text())
	return true
}
