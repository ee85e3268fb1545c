// Package wire is the messages and services of worker.proto. Run "make generate" after changing that.
package wire
