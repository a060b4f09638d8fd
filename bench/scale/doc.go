// Package scale measures whether Sandlot is as quick with a long history as with a short one.
//
// Two servers run in one process, on a fake driver, and take turns at each request:
//
//	go test ./bench/scale -v -full
//
// Without -full the large one is only a little larger, and no time is judged.
package scale
