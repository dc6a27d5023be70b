package registry

import (
	"fmt"
	"testing"
)

func TestADateFieldWidensOnceAndForGood(t *testing.T) {
	t.Parallel()
	for _, format := range formats {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			s := newStream(t, "CREATE TABLE item (id INT PRIMARY KEY, day DATE NOT NULL)", "INSERT INTO item VALUES (1, '1970-01-02')")
			settings, subject := fmt.Sprintf("format = %q", format), s.topic("item")+"-value"
			s.requireRows(t, succeeded(t, s.run(t, settings)), "item", "map[day:1 id:1]")

			s.Script(t, "SET sql_mode = ''; INSERT INTO item VALUES (2, 0)")
			s.refuse(subject)
			failed(t, s.run(t, settings), "compatibility level", "were widened")
			s.fake.ClearInterceptors()
			s.requireRows(t, succeeded(t, s.run(t, settings)), "item", "map[day:<nil> id:2]")

			// A version that required the date again would follow this DDL, and the zero date would add another.
			s.Exec(t, "ALTER TABLE item ADD n INT", "INSERT INTO item VALUES (3, '1970-01-04', 3)")
			s.Script(t, "SET sql_mode = ''; INSERT INTO item VALUES (4, 0, 4)")
			s.requireRows(t, succeeded(t, s.run(t, settings)), "item", "map[day:3 id:3 n:3]", "map[day:<nil> id:4 n:4]")
			s.requireVersions(t, subject, 3)
		})
	}
}
