// Read prints the rows of a MySQL database, and then each change to them.
//
//	go run ./examples/read mysql://user:password@127.0.0.1:3306/shop
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/replicant"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: read mysql://user:password@host:3306/database")
	}
	source, err := replicant.New(replicant.Options{URL: os.Args[1]})
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(source.Run(context.Background(), nil, events.Traits{}, func(batch *events.Batch) error {
		for _, c := range batch.Changes {
			if c.Before != nil || c.After != nil {
				fmt.Println(c.Table.TableName, text(c.Table, c.Before), "->", text(c.Table, c.After))
			}
		}
		return nil
	}))
}

func text(table *events.Table, row []events.Value) (fields []string) {
	for i, value := range row {
		switch column := &table.Columns[i]; {
		case value.IsNull():
			fields = append(fields, column.Name+"=NULL")
		case !value.IsAbsent():
			fields = append(fields, string(column.AppendText([]byte(column.Name+"="), value)))
		}
	}
	return fields
}
