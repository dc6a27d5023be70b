package advice

import (
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/frameworks"
)

type framework = frameworks.Framework

// The frameworks that get advice of their own.
const (
	django    = frameworks.Django
	rails     = frameworks.Rails
	laravel   = frameworks.Laravel
	mediaWiki = frameworks.MediaWiki
)

const djangoLedger = frameworks.DjangoLedger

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
