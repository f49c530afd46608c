class Hold:
    def command(self, t, y):
        return {"left_torque": 0.05, "right_torque": 0.05}
