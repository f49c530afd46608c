<?xml version="1.0" encoding="UTF-8"?>
<fmiModelDescription fmiVersion="2.0" modelName="CosimPlant" guid="725b51a0-0065-11f2-afbc-02fc00000001" generationTool="PythonFMU 0.7.0" generationDateAndTime="2026-12-25T13:16:51+00:00" variableNamingConvention="flat" description="The engine plant of balance.toml. The host needs Python with cosim (pybullet-cosim). A step must be a multiple of 0.005 s.">
	<CoSimulation needsExecutionTool="true" canHandleVariableCommunicationStepSize="true" canInterpolateInputs="false" canBeInstantiatedOnlyOncePerProcess="false" canGetAndSetFMUstate="false" canSerializeFMUstate="false" modelIdentifier="CosimPlant" canNotUseMemoryManagementFunctions="true"/>
	<UnitDefinitions>
		<Unit name="N m">
			<BaseUnit kg="1" m="2" s="-2"/>
		</Unit>
		<Unit name="rad">
			<BaseUnit rad="1"/>
		</Unit>
		<Unit name="rad/s">
			<BaseUnit s="-1" rad="1"/>
		</Unit>
		<Unit name="J">
			<BaseUnit kg="1" m="2" s="-2"/>
		</Unit>
		<Unit name="kg">
			<BaseUnit kg="1"/>
		</Unit>
		<Unit name="N m s">
			<BaseUnit kg="1" m="2" s="-1"/>
		</Unit>
	</UnitDefinitions>
	<LogCategories>
		<Category name="logStatusWarning" description="Log messages with fmi2Warning status."/>
		<Category name="logStatusDiscard" description="Log messages with fmi2Discard status."/>
		<Category name="logStatusError" description="Log messages with fmi2Error status."/>
		<Category name="logStatusFatal" description="Log messages with fmi2Fatal status."/>
		<Category name="logAll" description="Log all messages."/>
	</LogCategories>
	<DefaultExperiment startTime="0.0" stopTime="3.0" stepSize="0.005"/>
	<ModelVariables>
		<ScalarVariable name="turn_torque" valueReference="0" causality="input">
			<Real unit="N m" start="0.0"/>
		</ScalarVariable>
		<ScalarVariable name="turn" valueReference="1" causality="output">
			<Real unit="rad"/>
		</ScalarVariable>
		<ScalarVariable name="swing" valueReference="2" causality="output">
			<Real unit="rad"/>
		</ScalarVariable>
		<ScalarVariable name="turn_rate" valueReference="3" causality="output">
			<Real unit="rad/s"/>
		</ScalarVariable>
		<ScalarVariable name="swing_rate" valueReference="4" causality="output">
			<Real unit="rad/s"/>
		</ScalarVariable>
		<ScalarVariable name="energy" valueReference="5" causality="output">
			<Real unit="J"/>
		</ScalarVariable>
		<ScalarVariable name="base_mass" valueReference="6" description="from furuta.urdf; the inertia scales with it" causality="parameter" variability="fixed">
			<Real unit="kg" start="2.0"/>
		</ScalarVariable>
		<ScalarVariable name="arm_mass" valueReference="7" description="from furuta.urdf; the inertia scales with it" causality="parameter" variability="fixed">
			<Real unit="kg" start="0.3"/>
		</ScalarVariable>
		<ScalarVariable name="rod_mass" valueReference="8" description="from furuta.urdf; the inertia scales with it" causality="parameter" variability="fixed">
			<Real unit="kg" start="0.1"/>
		</ScalarVariable>
		<ScalarVariable name="turn_damping" valueReference="9" description="from furuta.urdf" causality="parameter" variability="fixed">
			<Real unit="N m s" start="0.002"/>
		</ScalarVariable>
		<ScalarVariable name="swing_damping" valueReference="10" description="furuta.urdf gives none" causality="parameter" variability="fixed">
			<Real unit="N m s" start="0.0"/>
		</ScalarVariable>
	</ModelVariables>
	<ModelStructure>
		<Outputs>
			<Unknown index="2" dependencies=""/>
			<Unknown index="3" dependencies=""/>
			<Unknown index="4" dependencies=""/>
			<Unknown index="5" dependencies=""/>
			<Unknown index="6" dependencies=""/>
		</Outputs>
		<InitialUnknowns>
			<Unknown index="2"/>
			<Unknown index="3"/>
			<Unknown index="4"/>
			<Unknown index="5"/>
			<Unknown index="6"/>
		</InitialUnknowns>
	</ModelStructure>
</fmiModelDescription>
