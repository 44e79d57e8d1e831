# For each bound, 0 keeps the controller's default and -1 removes it. SI units.
string name
float64 position
float64 velocity
float64 acceleration
