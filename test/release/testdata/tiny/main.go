// Command tiny stands in for the real programs, which take minutes to compile for each platform.
package main

var version string

func main() { println(version) }
