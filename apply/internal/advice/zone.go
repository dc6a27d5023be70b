package advice

import (
	"fmt"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/zone"
)

// serverZone returns MySQL's zone as target.datetime_zone takes it, or nothing. An abbreviation such as EST does not tell when the clocks change.
func (a *Advisor) serverZone() string {
	name := a.in.ServerZone
	if _, err := zone.Load(name); err != nil || name != zone.UTC && !strings.ContainsAny(name, "/:") {
		return ""
	}
	return name
}

// isInUTC reports whether the application writes the column in UTC. A TIMESTAMP is shown on the server's clock, whoever wrote it.
func (c *column) isInUTC() bool { return c.table.framework.StoresUTC() && c.Type != events.Timestamp }

func (a *Advisor) chooseZone(s *sheet) {
	m := a.mapper(s.Settings)
	changing := a.columns(func(c *column) bool {
		return mapping.ChangesZone(m.Converted(c.table.Table, c.position).Type, c.destination(m).Type.Kind)
	})
	if len(changing) == 0 || a.in.Given.DatetimeZone != "" {
		return
	}
	const setting = "target.datetime_zone"
	subject := fmt.Sprintf("The times in %s gain or lose a time zone in the target, and a wrong zone would shift them all.", some(namesOf(changing)))
	inUTC := slices.DeleteFunc(slices.Clone(changing), func(c *column) bool { return !c.isInUTC() })
	switch server := a.serverZone(); {
	case len(inUTC) == len(changing) && inUTC[0].table.framework == django:
		s.set(setting, zone.UTC, subject+" Django stores them in UTC if USE_TZ is True. If it is False, put its TIME_ZONE here.")
	case len(inUTC) == len(changing):
		s.set(setting, zone.UTC, fmt.Sprintf("%s %s stores them in UTC, unless it has been told otherwise.", subject, inUTC[0].table.framework))
	case server == zone.UTC, server != "" && len(inUTC) == 0:
		s.set(setting, server, subject+" This is MySQL's zone. If the application writes its times in another, put that here.")
	default:
		s.note(`%s Nothing tells which one zone is meant: set target.datetime_zone, as in "Europe/Berlin" or "UTC". The stream does not start without it.`, subject)
	}
}
