package advice

import (
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/events"
)

// framework is what has made a database's schema. It is empty if that is not recognised.
type framework string

const (
	django    framework = "Django"
	rails     framework = "Rails"
	laravel   framework = "Laravel"
	mediaWiki framework = "MediaWiki"
	prisma    framework = "Prisma"
	sequelize framework = "Sequelize"
	knex      framework = "Knex"
	efCore    framework = "Entity Framework Core"
)

// signature is a table, with some of its columns, that only one framework makes. The table may have a prefix.
type signature struct {
	framework framework
	table     string
	columns   []string
}

var signatures = []signature{
	{django, djangoLedger, []string{"app", "name", "applied"}},
	{rails, "ar_internal_metadata", []string{"key", "value"}},
	{laravel, "migrations", []string{"migration", "batch"}},
	{mediaWiki, "updatelog", []string{"ul_key", "ul_value"}},
	{prisma, "_prisma_migrations", []string{"checksum", "migration_name"}},
	{sequelize, "sequelizemeta", []string{"name"}},
	{knex, "knex_migrations", []string{"name", "batch"}},
	{efCore, "__efmigrationshistory", []string{"MigrationId"}},
}

func (s signature) matches(t *events.Table) bool {
	return strings.HasSuffix(strings.ToLower(t.Name), s.table) &&
		!slices.ContainsFunc(s.columns, func(name string) bool { return t.ColumnIndex(name) < 0 })
}

// recognise returns the framework of each database. One that shows two has none, since either might own a given table.
func recognise(tables []*events.Table) map[string]framework {
	found := map[string]framework{}
	for _, t := range tables {
		i := slices.IndexFunc(signatures, func(s signature) bool { return s.matches(t) })
		if i < 0 {
			continue
		}
		if earlier, seen := found[t.Database]; seen && earlier != signatures[i].framework {
			found[t.Database] = ""
		} else {
			found[t.Database] = signatures[i].framework
		}
	}
	return found
}

// storesUTC reports whether the framework, by default, writes a DATETIME in UTC whatever the server's zone.
func (f framework) storesUTC() bool {
	return f == django || f == rails || f == mediaWiki || f == prisma
}

const djangoLedger = "django_migrations"

// A ledger records which migrations have run. The rows of a portable one are the same on every engine.
// The others hold the names or checksums of scripts that were written for one engine.
var (
	portableLedgers = []string{djangoLedger, "schema_migrations", "sequelizemeta", "knex_migrations"}
	engineLedgers   = []string{"flyway_schema_history", "databasechangelog", "databasechangeloglock", "_prisma_migrations", "__efmigrationshistory"}
)

func (t *table) isPortableLedger() bool {
	return slices.Contains(portableLedgers, strings.ToLower(t.Name)) || t.framework == laravel && t.Name == "migrations"
}

func (t *table) isEngineLedger() bool { return slices.Contains(engineLedgers, strings.ToLower(t.Name)) }
