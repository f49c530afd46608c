"""The QBall 2: a quadrotor inside a protective cage."""
