import ctypes

from cosim.interop.hosted_slave import HostedPlant

# PythonFMU runs this file for each instance, and then drops a reference that it only borrowed.
ctypes.pythonapi.Py_IncRef(ctypes.py_object(globals()))


class CosimPlant(HostedPlant):
    pass
