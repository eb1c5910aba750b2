package sampler_test

import (
	"fmt"
	"log"

	"github.com/hpcimb/hpcimb/sampler"
)

// A program is measured, and its ranks are read. Package blame has an example that goes on from there.
func Example() {
	session, err := sampler.Prepare([]string{"mpirun", "-n", "4", "./app"}, sampler.Options{})
	if err != nil {
		log.Fatal(err)
	}
	exit, err := session.Run()
	if err != nil {
		log.Fatal(err)
	}
	measurement, err := sampler.Open(session.Folder)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("exit status", exit.Status)
	for _, rank := range measurement.Ranks {
		profile, err := rank.Load()
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println("rank", profile.Rank, "had", len(profile.Threads), "threads")
	}
}
